#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <cochat/client.hpp>
#include <cochat/json.hpp>
#include <cochat/typed.hpp>
#include <memory>

#include "cli/ask/agent.hpp"
#include "cli/ask/answer_printer.hpp"
#include "cli/common/client_flags.hpp"
#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/common/process.hpp"
#include "cli/common/terminal.hpp"
#include "cli/common/text_input.hpp"
#include "platform/console.hpp"

namespace cochat::cli {
namespace {

struct AskFlags {
  ClientFlags server;
  AgentFlags agent;
  PricesFlag prices;
  std::vector<std::string> prompt;
  RequestFlags request;
  std::optional<std::string> request_file;
  std::vector<std::string> images;
  bool no_stream = false;
  bool stats = false;
  bool json = false;
};

std::string read_prompt(const AskFlags& flags) {
  std::vector<std::string> words = flags.prompt;
  if (words.empty() && flags.request_file) return "";
  if (words.empty()) words.emplace_back("-");
  if (std::ranges::count(words, "-") > 1) throw UsageError("only one - can be standard input");
  const auto dash = std::ranges::find(words, "-");
  std::vector<std::string> paragraphs{fmt::to_string(fmt::join(words.begin(), dash, " "))};
  if (dash != words.end()) {
    if (is_terminal(stdin)) write_now(stderr, "Type the prompt, and end it with Ctrl-D.\n");
    paragraphs.push_back(read_text("-", flags.request.encoding));
    if (words.size() > 1 && is_blank(paragraphs.back())) {
      throw UsageError("the - stands for standard input, which is empty");
    }
    paragraphs.push_back(fmt::to_string(fmt::join(dash + 1, words.end(), " ")));
  }
  std::erase(paragraphs, "");
  std::string prompt = fmt::to_string(fmt::join(paragraphs, "\n\n"));
  if (is_blank(prompt)) throw UsageError("the prompt is empty");
  return prompt;
}

void warn_of_unread_input() {
  print_error("warning: standard input was not read; to send it, add - to the arguments");
}

ContentPart read_image(const std::string& path) {
  for (const char* scheme : {"https://", "http://", "data:"}) {
    if (path.starts_with(scheme)) return ContentPart::image_url(path);
  }
  const std::string bytes = read_input(path);
  const std::string_view type = image_type(bytes);
  if (type.empty()) throw UsageError(path + " is not a PNG, JPEG, GIF or WebP image");
  return ContentPart::image(bytes, type);
}

ChatRequest make_request(const AskFlags& flags) {
  ChatRequest request;
  if (const auto& file = flags.request_file) {
    request = reading(*file, [&] { return request_from_json(read_json_input(*file)); });
  }
  flags.request.apply_to(request);
  Message message;
  for (const std::string& image : flags.images) message.parts.push_back(read_image(image));
  message.content = read_prompt(flags);
  if (!message.content.empty() || !message.parts.empty()) {
    request.messages.push_back(std::move(message));
  }
  if (const auto& system = flags.request.system) {
    request.messages.insert(request.messages.begin(), Message::system(*system));
  }
  request.model = flags.server.model.value_or(request.model);
  return request;
}

/// What is wrong with the form of `answer`, if anything. `--extra-body` may be what asks for JSON.
std::optional<Error> flaw_of(const ChatCompletion& answer, ChatRequest request,
                             const ClientConfig& config) {
  if (!request.response_format)
    request.extra.insert(config.extra_body.begin(), config.extra_body.end());
  try {
    check_answer(answer, request);
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

boost::asio::awaitable<void> fetch_answer(Client client, ChatRequest request, bool is_streamed,
                                          AnswerPrinter& printer, CallOptions options) {
  if (is_streamed) {
    COCHAT_FOR_CO_AWAIT(const ChatChunk& chunk,
                        client.stream(std::move(request), std::move(options))) {
      printer.add(chunk);
    }
  } else {
    const ChatCompletion whole = co_await client.complete(std::move(request), std::move(options));
    for (const ChatChunk& chunk : whole.to_chunks()) printer.add(chunk);
  }
}

/// The model that answered counts, not the one asked for: that may be an alias or a router.
Spending spending_of(const CallEnd& call, const std::string& asked, const PriceTable& prices) {
  return {call.usage, prices.cost(call.model.empty() ? asked : call.model, *call.usage)};
}

boost::asio::awaitable<void> print_models(Client client) {
  constexpr std::size_t most = 40;
  CallOptions options;
  options.max_retries = 0;
  options.timeouts.total = std::chrono::seconds(3);
  std::vector<std::string> names;
  try {
    const std::vector<ModelInfo> models = co_await client.list_models(options);
    for (const ModelInfo& model : models) names.push_back(model.id);
  } catch (const Error&) {
    co_return;  // Not every server lists its models.
  }
  if (names.empty()) co_return;
  const std::size_t more = names.size() - std::min(names.size(), most);
  names.resize(names.size() - more);
  print_error(fmt::format("the server has these models: {}{}", fmt::join(names, ", "),
                          more > 0 ? fmt::format(" and {} more", more) : ""));
}

int ask(const AskFlags& flags) {
  boost::asio::io_context io(1);
  const ClientConfig config = flags.server.config();
  const Client client = flags.server.client(io.get_executor(), config);
  ChatRequest request = make_request(flags);
  const auto prices = std::make_shared<const PriceTable>(flags.prices.table());
  const bool had_input = platform::has_unread_input();
  if (had_input) warn_of_unread_input();
  const std::string model = request.model.empty() ? config.model : request.model;
  using Format = AnswerPrinter::Format;
  const Format of_text = flags.request.schema_file ? Format::answers_json : Format::text;
  AnswerPrinter printer(flags.json ? Format::json : of_text);
  std::optional<Error> failure;
  const auto spent = std::make_shared<std::optional<Spending>>();
  CallOptions options;
  options.max_retries = config.max_retries;
  options.observer.on_end = [spent, model, prices](const CallEnd& call) {
    if (call.usage) *spent = spent->value_or(Spending()) += spending_of(call, model, *prices);
  };
  std::optional<Agent> agent;
  if (flags.agent.file) agent.emplace(io, flags.agent, config);
  const bool is_streamed = !flags.no_stream;
  auto work = agent ? agent->answer(client, request, is_streamed, printer, options)
                    : fetch_answer(client, request, is_streamed, printer, options);
  try {
    if (run_interruptibly(io, std::move(work)))
      failure.emplace(ErrorKind::cancelled, "interrupted");
  } catch (const Error& error) {
    failure = error;
  }
  const bool has_ended = !failure;
  const std::optional<Error> flaw =
      has_ended ? flaw_of(printer.answer(), std::move(request), config) : std::nullopt;
  if (flaw && flags.request.schema_file) failure = flaw;
  if (*spent && (failure || (*spent)->usage.is_estimated)) printer.set_usage((*spent)->usage);
  if (*spent) printer.set_cost((*spent)->dollars());
  printer.finish(failure);
  if (flaw && !failure) print_error(std::string("warning: ") + flaw->what());
  if (flags.stats) printer.print_stats(is_streamed);
  // The program before this one in a pipe may be slower.
  if (has_ended && !had_input && (platform::may_get_more_input() || platform::has_unread_input()))
    warn_of_unread_input();
  if (!failure) return success;
  if (failure->kind() == ErrorKind::cancelled) return interrupted;
  print_error(*failure);
  if (failure->kind() == ErrorKind::not_found && !flags.json && (!agent || agent->has_tools())) {
    io.restart();
    run_interruptibly(io, print_models(client));
  }
  return failed_call;
}

}  // namespace

Command add_ask(CLI::App& app) {
  const auto flags = std::make_shared<AskFlags>();
  CLI::App* command = app.add_subcommand("ask", "Stream one answer");
  command->add_option("prompt", flags->prompt, "The question; - or none is standard input");
  flags->request.add_to(*command);
  command->add_option("--request", flags->request_file, "A whole request as JSON; flags change it")
      ->type_name("FILE");
  command->add_option("--image", flags->images, "An image file or URL to show; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  flags->prices.add_to(*command);
  command->add_flag("--no-stream", flags->no_stream, "Ask for the whole answer at once");
  command->add_flag("--stats", flags->stats, "Print tokens, cost and timing to standard error");
  command->add_flag("--json", flags->json, "Print one chat.completion object");
  flags->agent.add_to(*command);
  flags->server.add_to(*command);
  command->footer(
      "Examples:\n  cochat ask --model gpt-6-luna --stats \"Why is the sky blue?\"\n"
      "  git diff | cochat ask \"Review this:\" -\n"
      "  cochat ask --mcp mcp.json --allow-tool 'files/read_*' \"What is left to do?\"");
  return {command, [flags] { return ask(*flags); }};
}

}  // namespace cochat::cli
