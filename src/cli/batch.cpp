#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <cochat/batch_file.hpp>
#include <cochat/rate_limit.hpp>
#include <exception>
#include <iostream>
#include <memory>
#include <set>

#include "client_flags.hpp"
#include "command.hpp"
#include "input.hpp"
#include "interrupt.hpp"
#include "load_flags.hpp"
#include "prices_flag.hpp"
#include "progress.hpp"
#include "terminal.hpp"

namespace cochat::cli {
namespace {

struct BatchFlags {
  std::string input;
  std::string output;
  BatchOptions options;
  RateLimitConfig limit;
  std::optional<std::chrono::milliseconds> max_pause;
  PricesFlag prices;
  ClientFlags server;
};

/// What the answers of this run cost.
class BatchBill {
 public:
  explicit BatchBill(PriceTable prices) : prices_(std::move(prices)) {}

  void add(const ChatCompletion& answer) {
    const auto cost = answer.usage ? prices_.cost(answer.model, *answer.usage) : std::nullopt;
    if (cost) dollars_ = dollars_.value_or(0) + *cost;
    is_whole_ = is_whole_ && cost;
  }

  std::string text() const {
    if (!dollars_) return "cost unknown";
    return fmt::format("{}${:.{}f}", is_whole_ ? "" : "at least ", *dollars_,
                       *dollars_ < 0.01 ? 6 : 4);
  }

 private:
  PriceTable prices_;
  std::optional<double> dollars_;
  bool is_whole_ = true;
};

boost::asio::awaitable<void> follow_batch(async_generator<BatchResult> results, Progress& progress,
                                          BatchBill& bill) {
  std::set<ErrorKind> kinds_shown;
  COCHAT_FOR_CO_AWAIT(const BatchResult& result, results) {
    const Error* error = result.error();
    progress.count(error != nullptr);
    if (error == nullptr) {
      bill.add(result.completion());
      progress.set_note(bill.text());
    } else if (kinds_shown.insert(error->kind()).second) {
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

BatchOptions batch_options(const BatchFlags& flags, Progress& progress) {
  BatchOptions options = flags.options;
  options.outage.max_pause = flags.max_pause.value_or(options.outage.max_pause);
  const std::chrono::duration<double> patience = options.outage.max_pause;
  options.outage.on_pause = [&progress, patience](const Error& error) {
    progress.say(
        fmt::format("paused, and probing for up to {:g} s: {}", patience.count(), error.what()));
  };
  options.outage.on_resume = [&progress] { progress.say("the server answers; going on"); };
  return options;
}

int run_batch_command(const BatchFlags& flags) {
  raise_descriptor_limit();
  boost::asio::io_context io(1);
  const ClientConfig config = flags.server.config();
  const Client client = batch_client(flags, io, config);
  BatchBill bill(flags.prices.table());
  RequestDefaults defaults;
  defaults.model = config.model;
  defaults.extra_body = config.extra_body;
  // This changes the requests' hashes, so that a real run never keeps a dry run's answers.
  if (flags.server.dry_run) defaults.extra_body["dry_run"] = true;
  BatchFile file =
      reading("", [&] { return BatchFile(input_path(flags.input), flags.output, defaults); });

  const std::size_t earlier = file.succeeded();
  Progress progress(io, file.size(), earlier);
  int status = success;
  try {
    async_generator<BatchResult> results = file.run(client, batch_options(flags, progress));
    if (run_interruptibly(io, follow_batch(std::move(results), progress, bill))) {
      status = interrupted;
    }
  } catch (const std::exception& error) {
    progress.say(std::string("stopped: ") + error.what());
    status = failed_call;
  }
  progress.close();
  const std::size_t undone = file.size() - file.succeeded();
  std::cerr << fmt::format("{} of {} succeeded{}, {} failed; {}\n", file.succeeded(), file.size(),
                           earlier > 0 ? fmt::format(" ({} earlier)", earlier) : "",
                           progress.failed(), bill.text());
  if (undone > 0) std::cerr << fmt::format("Run it again to do the remaining {}.\n", undone);
  return status == success && undone > 0 ? failed_call : status;
}

}  // namespace

Command add_batch(CLI::App& app) {
  const auto flags = std::make_shared<BatchFlags>();
  CLI::App& command = *app.add_subcommand("batch", "Run a file of requests; rerun it to resume");
  command.add_option("INPUT", flags->input, "JSON Lines of requests or prompts; - for stdin")
      ->type_name("FILE")
      ->required();
  command.add_option("-o,--output", flags->output, "Results, in OpenAI's Batch format")
      ->type_name("FILE")
      ->required();
  add_count(command, "-c,--concurrency", flags->options.concurrency, 1, "Calls at once [8]");
  add_rate(command, "--rpm", flags->limit.requests_per_minute, "Most requests a minute");
  add_rate(command, "--tpm", flags->limit.tokens_per_minute, "Most tokens a minute");
  add_seconds(command, "--max-pause", flags->max_pause, "To wait for a failing server [120]");
  flags->prices.add_to(command);
  flags->server.add_to(command);
  command.footer(
      "Example:\n"
      "  echo '{\"prompt\": \"Hello\"}' > prompts.jsonl\n"
      "  cochat batch prompts.jsonl --output answers.jsonl --dry-run");
  return {&command, [flags] { return run_batch_command(*flags); }};
}

}  // namespace cochat::cli
