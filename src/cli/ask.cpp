#include <fmt/format.h>

#include <boost/asio/io_context.hpp>
#include <cochat/client.hpp>
#include <cochat/json.hpp>
#include <cochat/text.hpp>
#include <memory>

#include "answer_printer.hpp"
#include "client_flags.hpp"
#include "command.hpp"
#include "input.hpp"
#include "interrupt.hpp"
#include "terminal.hpp"

namespace cochat::cli {
namespace {

struct AskFlags {
  ClientFlags server;
  std::vector<std::string> prompt;
  std::optional<std::string> system;
  std::optional<int> max_tokens;
  std::optional<double> temperature;
  std::optional<std::int64_t> seed;
  std::optional<std::string> request_file;
  bool no_stream = false;
  bool stats = false;
  bool json = false;
};

std::string read_prompt(const AskFlags& flags) {
  std::string prompt = fmt::format("{}", fmt::join(flags.prompt, " "));
  if (prompt == "-" || (flags.prompt.empty() && !flags.request_file)) {
    if (is_terminal(stdin)) write_now(stderr, "Type the prompt, and end it with Ctrl-D.\n");
    prompt = decode_text(read_input("-"));
  } else if (flags.prompt.empty()) {
    return "";
  }
  if (prompt.find_first_not_of(" \t\r\n") == std::string::npos)
    throw UsageError("the prompt is empty");
  return prompt;
}

ChatRequest make_request(const AskFlags& flags) {
  ChatRequest request;
  if (const auto& file = flags.request_file) {
    request = reading(*file, [&] { return request_from_json(read_json_input(*file)); });
  }
  if (std::string prompt = read_prompt(flags); !prompt.empty()) {
    request.messages.push_back(Message::user(std::move(prompt)));
  }
  if (flags.system)
    request.messages.insert(request.messages.begin(), Message::system(*flags.system));
  request.model = flags.server.model.value_or(request.model);
  if (flags.max_tokens) request.max_tokens = flags.max_tokens;
  if (flags.temperature) request.temperature = flags.temperature;
  if (flags.seed) request.seed = flags.seed;
  return request;
}

boost::asio::awaitable<void> fetch_answer(Client client, ChatRequest request, bool is_streamed,
                                          AnswerPrinter& printer) {
  if (is_streamed) {
    COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk, client.stream(std::move(request))) {
      printer.add(chunk);
    }
  } else {
    const ChatCompletion whole = co_await client.complete(std::move(request));
    for (const ChatChunk& chunk : whole.to_chunks()) printer.add(chunk);
  }
}

int ask(const AskFlags& flags) {
  boost::asio::io_context io(1);
  const Client client = flags.server.client(io.get_executor());
  ChatRequest request = make_request(flags);
  AnswerPrinter printer(flags.json ? AnswerPrinter::Format::json : AnswerPrinter::Format::text);
  std::optional<Error> failure;
  try {
    if (run_interruptibly(io,
                          fetch_answer(client, std::move(request), !flags.no_stream, printer))) {
      failure.emplace(ErrorKind::cancelled, "interrupted");
    }
  } catch (const Error& error) {
    failure = error;
  }
  printer.finish(failure);
  if (flags.stats) printer.print_stats(!flags.no_stream);
  if (!failure) return success;
  if (failure->kind() == ErrorKind::cancelled) return interrupted;
  print_error(*failure);
  return failed_call;
}

}  // namespace

Command add_ask(CLI::App& app) {
  const auto flags = std::make_shared<AskFlags>();
  CLI::App* command = app.add_subcommand("ask", "Stream one answer");
  command->add_option("prompt", flags->prompt, "The question; none or - reads standard input");
  command->add_option("--system", flags->system, "Instructions for the model");
  command->add_option("--max-tokens", flags->max_tokens, "The most tokens to generate")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  command->add_option("--temperature", flags->temperature, "Higher is more random");
  command->add_option("--seed", flags->seed, "Makes the answer repeatable, where the server can");
  command->add_option("--request", flags->request_file, "A whole request as JSON; flags change it")
      ->type_name("FILE");
  command->add_flag("--no-stream", flags->no_stream, "Ask for the whole answer at once");
  command->add_flag("--stats", flags->stats, "Print tokens and timing to standard error");
  command->add_flag("--json", flags->json, "Print one chat.completion object");
  flags->server.add_to(*command);
  command->footer("Example:\n  cochat ask --model gpt-5-mini --stats \"Why is the sky blue?\"");
  return {command, [flags] { return ask(*flags); }};
}

}  // namespace cochat::cli
