#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/asio/io_context.hpp>
#include <cochat/client.hpp>
#include <cochat/json.hpp>
#include <cochat/text.hpp>
#include <cochat/typed.hpp>
#include <memory>

#include "answer_printer.hpp"
#include "ask_files.hpp"
#include "client_flags.hpp"
#include "command.hpp"
#include "input.hpp"
#include "interrupt.hpp"
#include "prices_flag.hpp"
#include "terminal.hpp"

namespace cochat::cli {
namespace {

struct AskFlags {
  ClientFlags server;
  PricesFlag prices;
  std::vector<std::string> prompt;
  std::optional<std::string> system;
  std::optional<int> max_tokens;
  std::optional<double> temperature;
  std::optional<std::int64_t> seed;
  std::optional<std::string> request_file;
  std::optional<std::string> schema_file;
  std::vector<std::string> images;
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
  if (flags.schema_file) request.response_format = read_schema(*flags.schema_file);
  Message message;
  for (const std::string& image : flags.images) message.parts.push_back(read_image(image));
  message.content = read_prompt(flags);
  if (!message.content.empty() || !message.parts.empty()) {
    request.messages.push_back(std::move(message));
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

/// The model that answered counts, not the one asked for: that may be an alias or a router.
std::optional<double> cost_of(const ChatCompletion& answer, const std::string& asked,
                              const PriceTable& prices) {
  if (!answer.usage) return std::nullopt;
  return prices.cost(answer.model.empty() ? asked : answer.model, *answer.usage);
}

int ask(const AskFlags& flags) {
  boost::asio::io_context io(1);
  const Client client = flags.server.client(io.get_executor());
  ChatRequest request = make_request(flags);
  const PriceTable prices = flags.prices.table();
  const std::string model = request.model.empty() ? flags.server.config().model : request.model;
  AnswerPrinter printer(flags.json ? AnswerPrinter::Format::json : AnswerPrinter::Format::text);
  std::optional<Error> failure;
  try {
    if (run_interruptibly(io,
                          fetch_answer(client, std::move(request), !flags.no_stream, printer))) {
      failure.emplace(ErrorKind::cancelled, "interrupted");
    } else if (flags.schema_file && printer.answer().tool_calls().empty()) {
      answer_json(printer.answer());
    }
  } catch (const Error& error) {
    failure = error;
  }
  printer.set_cost(cost_of(printer.answer(), model, prices));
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
  command->add_option("--image", flags->images, "An image file or URL to show; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command->add_option("--schema", flags->schema_file, "A JSON Schema for the answer")
      ->type_name("FILE");
  flags->prices.add_to(*command);
  command->add_flag("--no-stream", flags->no_stream, "Ask for the whole answer at once");
  command->add_flag("--stats", flags->stats, "Print tokens, cost and timing to standard error");
  command->add_flag("--json", flags->json, "Print one chat.completion object");
  flags->server.add_to(*command);
  command->footer("Example:\n  cochat ask --model gpt-5-mini --stats \"Why is the sky blue?\"");
  return {command, [flags] { return ask(*flags); }};
}

}  // namespace cochat::cli
