#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <cochat/batch_file.hpp>
#include <cochat/json.hpp>
#include <cochat/rate_limit.hpp>
#include <exception>
#include <map>
#include <memory>
#include <set>

#include "cli/batch/answer_table.hpp"
#include "cli/batch/row_requests.hpp"
#include "cli/common/client_flags.hpp"
#include "cli/common/early_end.hpp"
#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/common/process.hpp"
#include "cli/common/progress.hpp"
#include "cli/common/terminal.hpp"

namespace cochat::cli {
namespace {

struct BatchFlags {
  RowFlags rows;
  RequestFlags request;
  std::string output;
  std::optional<std::string> table;
  BatchOptions options;
  RateLimitConfig limit;
  PricesFlag prices;
  ClientFlags server;
};

/// What the answers of this run used and cost, and how many ended early.
class BatchTotals {
 public:
  explicit BatchTotals(PriceTable prices) : prices_(std::move(prices)) {}

  void add(const ChatCompletion& answer) {
    const auto cost = answer.usage ? prices_.cost(answer.model, *answer.usage) : std::nullopt;
    if (cost) dollars_ = dollars_.value_or(0) + *cost;
    is_all_priced_ = is_all_priced_ && cost;
    if (answer.usage) usage_ += *answer.usage;
    is_all_counted_ = is_all_counted_ && answer.usage;
    for (const std::string& cause : causes_of_early_end(answer)) ++remarks_[cause];
    if (has_media(answer))
      ++remarks_["with a picture or sound, which is in the output but in no table"];
  }

  std::string cost() const {
    if (!dollars_) return "cost unknown";
    return fmt::format("{}{}${:.{}f}", is_all_priced_ ? "" : "at least ",
                       usage_.is_estimated ? "an estimated " : "", *dollars_,
                       *dollars_ < 0.01 ? 6 : 4);
  }

  std::string details() const {
    std::string text;
    if (usage_.prompt_tokens || usage_.output_tokens()) {
      text = fmt::format("This run used {}{} prompt tokens and {} completion tokens.\n",
                         is_all_counted_ ? "" : "at least ", usage_.prompt_tokens.value_or(0),
                         usage_.output_tokens().value_or(0));
    }
    for (const auto& [cause, count] : remarks_) text += fmt::format("{} {}.\n", count, cause);
    return text;
  }

 private:
  PriceTable prices_;
  std::optional<double> dollars_;
  bool is_all_priced_ = true;
  Usage usage_;
  bool is_all_counted_ = true;
  std::map<std::string, std::size_t> remarks_;
};

boost::asio::awaitable<void> follow_batch(async_generator<BatchResult> results, Progress& progress,
                                          BatchTotals& totals) {
  std::set<ErrorKind> kinds_shown;
  COCHAT_FOR_CO_AWAIT(const BatchResult& result, results) {
    const Error* error = result.error();
    progress.count(error != nullptr);
    if (const ChatCompletion* answer = result.answer()) {
      totals.add(*answer);
      progress.set_note(totals.cost());
    }
    if (error != nullptr && kinds_shown.insert(error->kind()).second) {
      progress.say(fmt::format("request {} failed: {}: {}", result.index() + 1,
                               to_string(error->kind()), error->what()));
    }
  }
}

Client batch_client(const BatchFlags& flags, boost::asio::io_context& io, ClientConfig config) {
  config.pool.max_idle = std::max(config.pool.max_idle, flags.options.concurrency);
  Client client = flags.server.client(io.get_executor(), std::move(config));
  if (!flags.limit.requests_per_minute && !flags.limit.tokens_per_minute) return client;
  return reading("", [&] { return with_rate_limit(client, flags.limit); });
}

BatchOptions batch_options(const BatchFlags& flags, std::size_t descriptors, Progress& progress) {
  // For the standard streams, the batch's files, the event loop and looking names up.
  constexpr std::size_t other_descriptors = 24;
  const std::size_t most_calls = std::max(descriptors, other_descriptors + 1) - other_descriptors;
  BatchOptions options = flags.options;
  if (options.concurrency > most_calls && !flags.server.dry_run) {
    options.concurrency = most_calls;
    progress.say(fmt::format("the limit on open files allows only {} calls at once", most_calls));
  }
  const std::chrono::duration<double> patience = options.outage.max_pause;
  options.outage.on_pause = [&progress, patience](const Error& error) {
    progress.say(
        fmt::format("paused, and probing for up to {:g} s: {}", patience.count(), error.what()));
  };
  options.outage.on_resume = [&progress] { progress.say("the server answers; going on"); };
  return options;
}

RequestDefaults batch_defaults(const BatchFlags& flags, const ClientConfig& config) {
  RequestDefaults defaults;
  defaults.model = config.model;
  defaults.extra_body = config.extra_body;
  ChatRequest settings;
  flags.request.apply_to(settings);
  defaults.max_tokens = std::exchange(settings.max_tokens, std::nullopt);
  const boost::json::value members = parse_json(to_json(settings));
  for (const auto& [name, value] : members.get_object()) {
    if (name != "messages") defaults.extra_body[name] = value;
  }
  // This changes the requests' hashes, so that a real run never keeps a dry run's answers.
  if (flags.server.dry_run) defaults.extra_body["dry_run"] = true;
  return defaults;
}

int run_batch_command(const BatchFlags& flags) {
  const std::size_t descriptors = prepare_for_many_calls();
  boost::asio::io_context io(1);
  const ClientConfig config = flags.server.config();
  const Client client = batch_client(flags, io, config);
  for (const auto& output : {flags.table, std::optional(flags.output)})
    flags.server.protect_recording(output);
  BatchTotals totals(flags.prices.table());
  const RequestDefaults defaults = batch_defaults(flags, config);
  std::optional<AnswerTable> table;
  if (flags.table) table.emplace(*flags.table, flags.rows.path, flags.output);
  const auto rows = std::make_shared<RowRequests>(flags.rows, flags.request, table.has_value());
  BatchFile file = reading("", [&] { return BatchFile(rows, flags.output, defaults); });
  for (const std::string& warning : rows->warnings()) print_error("warning: " + warning);
  if (file.size() == 0) print_error("warning: " + rows->name() + " has no rows to run");

  const std::size_t earlier = file.succeeded();
  Progress progress(io, flags.server.verbose, file.size(), earlier);
  int status = success;
  try {
    async_generator<BatchResult> results =
        file.run(client, batch_options(flags, descriptors, progress));
    if (run_interruptibly(io, follow_batch(std::move(results), progress, totals))) {
      status = interrupted;
      if (table) file.put_in_order();
    }
  } catch (const std::exception& error) {
    progress.say(std::string("stopped: ") + error.what());
    status = failed_call;
    if (dynamic_cast<const Error*>(&error) == nullptr) table.reset();  // A file has failed.
  }
  progress.close();
  const std::size_t undone = file.size() - file.succeeded();
  write_now(stderr,
            fmt::format("{} of {} succeeded{}, {} failed; {}\n", file.succeeded(), file.size(),
                        earlier > 0 ? fmt::format(" ({} earlier)", earlier) : "", progress.failed(),
                        totals.cost()));
  write_now(stderr, totals.details());
  if (undone > 0) write_now(stderr, fmt::format("Run it again to do the remaining {}.\n", undone));
  if (table) table->write(*rows, flags.request.schema_file.has_value());
  return status == success && undone > 0 ? failed_call : status;
}

}  // namespace

Command add_batch(CLI::App& app) {
  const auto flags = std::make_shared<BatchFlags>();
  CLI::App& command = *app.add_subcommand("batch", "Run a table or requests; rerun it to resume");
  flags->rows.add_to(command);
  flags->request.add_to(command);
  command.add_option("-o,--output", flags->output, "Results, in OpenAI's Batch format")
      ->type_name("FILE")
      ->required();
  command.add_option("--table", flags->table, "Also the rows with answers: .csv, .tsv or .jsonl")
      ->type_name("FILE");
  add_count(command, "-c,--concurrency", flags->options.concurrency, 1, "Calls at once [8]");
  add_rate(command, "--rpm", flags->limit.requests_per_minute, "Most requests a minute");
  add_rate(command, "--tpm", flags->limit.tokens_per_minute, "Most tokens a minute");
  add_seconds(command, "--max-pause", flags->options.outage.max_pause,
              "To wait for a failing server [120]");
  flags->prices.add_to(command);
  flags->server.add_to(command);
  command.footer(
      "Examples:\n"
      "  cochat batch reviews.csv --template \"Good or bad? {review}\" --id id \\\n"
      "    --output results.jsonl --table answers.csv\n"
      "  echo '{\"prompt\": \"Hello\"}' > prompts.jsonl\n"
      "  cochat batch prompts.jsonl --output answers.jsonl --dry-run");
  return {&command, [flags] { return run_batch_command(*flags); }};
}

}  // namespace cochat::cli
