#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <cerrno>
#include <climits>
#include <cochat/batch_file.hpp>
#include <cochat/profile.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>
#include <stdexcept>

#include "client_flags.hpp"
#include "command.hpp"
#include "input.hpp"
#include "interrupt.hpp"
#include "load_flags.hpp"
#include "profile_table.hpp"
#include "progress.hpp"
#include "terminal.hpp"

namespace cochat::cli {
namespace {

struct ProfileFlags {
  ProfileOptions options;
  std::string prompt = "Explain in a few sentences how rain forms.";
  std::optional<std::string> input;
  std::size_t max_tokens = 0;
  bool no_stream = false;
  bool no_usage = false;
  std::optional<std::chrono::milliseconds> slo_ttft;
  std::optional<std::chrono::milliseconds> slo_tpot;
  std::optional<std::string> records;
  std::optional<std::string> html;
  bool json = false;
  ClientFlags server;
};

/// A file that the user may have asked for. It is opened first, so that a bad path costs no run.
class ReportFile {
 public:
  ReportFile(const std::optional<std::string>& path, const std::optional<std::string>& input) {
    if (!path) return;
    path_ = *path;
    std::error_code missing;
    if (input && std::filesystem::equivalent(path_, *input, missing)) {
      throw UsageError(path_ + " is the input, and would be overwritten");
    }
    stream_.open(path_, std::ios::binary);
    if (!stream_) throw UsageError("cannot write " + path_ + ": " + std::strerror(errno));
  }

  bool is_wanted() const { return stream_.is_open(); }
  void write(const std::string& text) { stream_ << text; }
  void close() {
    if (!is_wanted()) return;
    stream_.close();
    if (!stream_) throw std::runtime_error("cannot write " + path_ + ": " + std::strerror(errno));
  }

 private:
  std::string path_;
  std::ofstream stream_;
};

std::vector<ChatRequest> profile_requests(const ProfileFlags& flags) {
  std::vector<ChatRequest> requests{ChatRequest("", {Message::user(flags.prompt)})};
  if (flags.input) requests = reading("", [&] { return read_requests(input_path(*flags.input)); });
  if (requests.empty()) throw UsageError(*flags.input + " has no request");
  if (flags.max_tokens == 0) return requests;
  for (ChatRequest& request : requests) {
    request.max_tokens = static_cast<int>(std::min<std::size_t>(flags.max_tokens, INT_MAX));
  }
  return requests;
}

std::string profile_title(const ProfileOptions& options, const std::string& model) {
  return (model.empty() ? "Profile" : "Profile of " + model) +
         (options.rate ? fmt::format(" at {:g} requests/s", *options.rate)
                       : fmt::format(" at concurrency {}", options.concurrency));
}

boost::asio::awaitable<void> keep_report(boost::asio::awaitable<ProfileReport> run,
                                         ProfileReport& report) {
  report = co_await std::move(run);
}

int run_profile_command(const ProfileFlags& flags) {
  raise_descriptor_limit();
  boost::asio::io_context io(1);
  ClientConfig config = flags.server.config();
  config.include_usage = !flags.no_usage;
  config.pool.max_idle = std::numeric_limits<std::size_t>::max();
  const Client client = flags.server.client(io.get_executor(), config);
  std::vector<ChatRequest> requests = profile_requests(flags);
  ReportFile records(flags.records, flags.input);
  ReportFile page(flags.html, flags.input);

  Progress progress(io, flags.options.requests);
  if (flags.options.warmup > 0) progress.set_note("warming up");
  ProfileOptions options = flags.options;
  options.stream = !flags.no_stream;
  options.max_first_token = flags.slo_ttft;
  options.max_time_per_output_token = flags.slo_tpot;
  options.call.max_retries = flags.server.max_retries.value_or(0);
  options.on_record = [&](const ProfileRecord& record) {
    progress.count(record.timing.end.error.has_value());
    progress.set_note("");
    if (records.is_wanted()) records.write(to_json(record) + '\n');
  };
  ProfileReport report;
  const bool was_interrupted =
      run_interruptibly(io, keep_report(profile(client, std::move(requests), options), report));
  progress.close();

  write_now(stdout, flags.json ? to_json(report) + '\n' : profile_table(report));
  for (const std::string& warning : report.warnings) print_error("warning: " + warning);
  if (page.is_wanted()) page.write(to_html(report, profile_title(options, config.model)));
  page.close();
  records.close();
  if (was_interrupted) return interrupted;
  return report.failed > 0 ? failed_call : success;
}

}  // namespace

Command add_profile(CLI::App& app) {
  const auto flags = std::make_shared<ProfileFlags>();
  ProfileOptions& options = flags->options;
  CLI::App& command = *app.add_subcommand("profile", "Measure a server's latency under load");
  add_count(command, "-n,--requests", options.requests, 1, "Calls to measure")->required();
  CLI::Option* concurrency = add_count(command, "-c,--concurrency", options.concurrency, 1,
                                       "A closed loop: this many calls at once [1]");
  add_rate(command, "--rate", options.rate, "An open loop: random arrivals, this many a second")
      ->excludes(concurrency);
  command.add_option("--seed", options.seed, "Of the arrivals [0]")->type_name("N");
  add_count(command, "--warmup", options.warmup, 0, "Calls to make first, and not measure [0]");
  CLI::Option* prompt = command.add_option("--prompt", flags->prompt, "What each call asks");
  command.add_option("--input", flags->input, "Requests to send in turn, as `batch` reads them")
      ->type_name("FILE")
      ->excludes(prompt);
  add_count(command, "--max-tokens", flags->max_tokens, 1, "The token limit of each call");
  CLI::Option* whole = command.add_flag("--no-stream", flags->no_stream, "Ask for whole answers");
  command.add_flag("--no-usage", flags->no_usage, "Do not ask streams for their usage");
  add_seconds(command, "--slo-ttft", flags->slo_ttft, "Goodput's limit on time to first token")
      ->excludes(whole);
  add_seconds(command, "--slo-tpot", flags->slo_tpot, "Goodput's limit on time per output token")
      ->excludes(whole);
  command.add_option("--records", flags->records, "Write JSON Lines, one for each call")
      ->type_name("FILE");
  command.add_option("--html", flags->html, "Write a page with charts")->type_name("FILE");
  command.add_flag("--json", flags->json, "Print the figures as JSON");
  flags->server.add_to(command);
  command.footer(
      "Retries are off unless --max-retries is given.\n\n"
      "Example:\n  cochat profile --requests 200 --rate 50 --html report.html --dry-run");
  return {&command, [flags] { return run_profile_command(*flags); }};
}

}  // namespace cochat::cli
