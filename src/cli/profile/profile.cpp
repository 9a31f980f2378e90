#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <cerrno>
#include <climits>
#include <cmath>
#include <cochat/batch_file.hpp>
#include <cochat/profile_sweep.hpp>
#include <cstring>
#include <fstream>
#include <limits>
#include <memory>
#include <stdexcept>

#include "cli/common/client_flags.hpp"
#include "cli/common/flags.hpp"
#include "cli/common/input.hpp"
#include "cli/common/process.hpp"
#include "cli/common/progress.hpp"
#include "cli/common/terminal.hpp"
#include "platform/path.hpp"

namespace cochat::cli {
namespace {

struct ProfileFlags {
  ProfileOptions options;
  std::size_t requests = 0;
  bool sweep = false;
  std::optional<double> max_load;
  std::string prompt = "Explain in a few sentences how rain forms.";
  std::optional<std::string> input;
  std::size_t max_tokens = 0;
  bool ignore_eos = false;
  bool no_stream = false;
  bool no_usage = false;
  std::optional<std::string> records;
  std::optional<std::string> html;
  bool json = false;
  ClientFlags server;
};

/// A file that the user may have asked for. It is opened first, so that a bad path costs no run.
class ReportFile {
 public:
  ReportFile(const std::optional<std::string>& path, const ProfileFlags& flags) {
    if (!path) return;
    flags.server.protect_recording(path);
    refuse_to_overwrite(*path, flags.input, "the input");
    path_ = *path;
    stream_.open(path_of(path_), std::ios::binary);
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

/// Checks what the parser of the flags cannot.
void check_profile_flags(const ProfileFlags& flags) {
  const ProfileOptions& options = flags.options;
  if (!flags.sweep && flags.requests == 0 && !options.duration) {
    throw UsageError("say how long to run, with --requests or --duration");
  }
  if (options.duration && options.duration->count() == 0) {
    throw UsageError("--duration must be above 0");
  }
  if (options.prompt_tokens > 10'000'000) {
    throw UsageError("--prompt-tokens must be at most 10000000");
  }
  if (flags.sweep && !options.max_first_token && !options.max_time_per_output_token) {
    throw UsageError("--sweep needs a limit to meet: --slo-ttft, --slo-tpot or both");
  }
  if (flags.max_load &&
      *flags.max_load < options.rate.value_or(static_cast<double>(options.concurrency))) {
    throw UsageError("--max-load is below the sweep's first load");
  }
}

std::vector<ChatRequest> profile_requests(const ProfileFlags& flags, const ClientConfig& config) {
  std::vector<ChatRequest> requests{ChatRequest("", {Message::user(flags.prompt)})};
  if (const auto& path = flags.input) {
    requests = reading("", [&] { return read_requests(path == "-" ? "/dev/stdin" : *path); });
  }
  if (requests.empty()) throw UsageError(*flags.input + " has no request");
  for (ChatRequest& request : requests) {
    if (flags.max_tokens > 0) {
      request.max_tokens = static_cast<int>(std::min<std::size_t>(flags.max_tokens, INT_MAX));
    }
    if (!flags.ignore_eos) continue;
    if (!request.max_tokens && !config.extra_body.contains("max_tokens")) {
      throw UsageError("--ignore-eos needs --max-tokens, or no answer would end");
    }
    request.extra["ignore_eos"] = true;
  }
  return requests;
}

/// A valid `url` without its user, password and query, where secrets are put.
std::string public_url(std::string url) {
  url.erase(std::min(url.find_first_of("?#"), url.size()));
  const std::size_t host = url.find("://") + 3;
  const std::size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos ? url : url.erase(host, at + 1 - host);
}

/// The settings that the library does not see.
boost::json::object settings_of_flags(const ProfileFlags& flags, const ClientConfig& config) {
  boost::json::object notes;
  notes["server"] = flags.server.dry_run ? "dry-run" : public_url(config.base_url);
  if (const CloudAccount& account = config.cloud_account;
      account.cloud != Cloud::none && config.base_url.empty() && !flags.server.dry_run)
    notes["server"] = std::string(to_string(account.cloud)) + (account.region.empty() ? "" : " ") +
                      account.region;
  notes["api"] = to_string(config.api);
  notes["ignore_eos"] = flags.ignore_eos;
  if (flags.input) notes["input"] = *flags.input;
  boost::json::object extra = config.extra_body;
  for (boost::json::key_value_pair& member : extra) {
    // Some gateways take a key in the body.
    if (!member.value().is_number() && !member.value().is_bool()) member.value() = "[REDACTED]";
  }
  if (!extra.empty()) notes["extra_body"] = std::move(extra);
  notes["version"] = COCHAT_VERSION;
  return notes;
}

ProfileOptions profile_options(const ProfileFlags& flags, const ClientConfig& config) {
  ProfileOptions options = flags.options;
  if (flags.requests > 0) options.requests = flags.requests;
  options.stream = !flags.no_stream;
  options.call.max_retries = flags.server.max_retries.value_or(0);
  options.extra_settings = settings_of_flags(flags, config);
  return options;
}

std::string load_name(const ProfileOptions& options) {
  return options.rate ? fmt::format("{:g} requests/s", *options.rate)
                      : fmt::format("concurrency {}", options.concurrency);
}

template <class Report>
boost::asio::awaitable<void> keep_report(boost::asio::awaitable<Report> run, Report& report) {
  report = co_await std::move(run);
}

ClientConfig profile_config(const ProfileFlags& flags) {
  ClientConfig config = flags.server.config();
  config.include_usage = !flags.no_usage;
  config.pool.max_idle = std::numeric_limits<std::size_t>::max();
  return config;
}

/// One use of the command.
class ProfileRun {
 public:
  explicit ProfileRun(const ProfileFlags& flags) : flags_(flags) {
    options_.on_record = [this](const ProfileRecord& record) {
      progress_.count(record.timing.end.error.has_value());
      progress_.set_note(note_);
      if (records_.is_wanted()) records_.write(to_json(record) + '\n');
    };
  }

  int measure() {
    begin(options_);
    ProfileReport report;
    const bool was_interrupted = run_interruptibly(
        io_, keep_report(profile(client_, std::move(requests_), options_), report));
    publish(report, title("Profile") + " at " + load_name(options_));
    if (was_interrupted) return interrupted;
    return report.failed > 0 ? failed_call : success;
  }

  int sweep() {
    SweepOptions search;
    search.profile = options_;
    search.profile.requests = flags_.requests;
    if (flags_.requests == 0 && !options_.duration && !options_.rate) {
      search.profile.duration = std::chrono::seconds(30);
    }
    search.max_load =
        flags_.max_load.value_or(std::max({search.max_load, 16 * options_.rate.value_or(0),
                                           16 * static_cast<double>(options_.concurrency)}));
    search.on_step_start = [this](const ProfileOptions& step) {
      note_ = load_name(step);
      begin(step);
    };
    search.on_step_end = [this](const ProfileReport& step) {
      // It is rounded down, as in the report.
      const double percent = std::floor(step.slo_attainment.value_or(0) * 1000 + 1e-9) / 10;
      progress_.say(fmt::format("at {}, {:.1f}% of {} calls met the limits", note_, percent,
                                step.records.size()));
    };
    SweepReport report;
    const bool was_interrupted = run_interruptibly(
        io_, keep_report(profile_sweep(client_, std::move(requests_), search), report));
    publish(report, title("Sweep"));
    if (was_interrupted) return interrupted;
    return report.best ? success : failed_call;
  }

 private:
  void begin(const ProfileOptions& run) {
    progress_.restart(run.requests, std::max(run.duration, run.max_duration));
    progress_.set_note(run.warmup > 0 ? "warming up" : note_);
  }

  std::string title(const std::string& kind) const {
    return config_.model.empty() ? kind : kind + " of " + config_.model;
  }

  template <class Report>
  void publish(const Report& report, const std::string& title) {
    progress_.close();
    if (page_.is_wanted()) page_.write(to_html(report, title));
    write_now(stdout, flags_.json ? to_json(report) + '\n' : to_text(report));
    for (const std::string& warning : report.warnings) print_error("warning: " + warning);
    page_.close();
    records_.close();
  }

  const ProfileFlags& flags_;
  boost::asio::io_context io_{1};
  ClientConfig config_ = profile_config(flags_);
  Client client_ = flags_.server.client(io_.get_executor(), config_);
  std::vector<ChatRequest> requests_ = profile_requests(flags_, config_);
  ProfileOptions options_ = profile_options(flags_, config_);
  ReportFile records_{flags_.records, flags_};
  ReportFile page_{flags_.html, flags_};
  Progress progress_{io_, flags_.server.verbose, options_.requests};
  std::string note_;
};

int run_profile_command(const ProfileFlags& flags) {
  check_profile_flags(flags);
  prepare_for_many_calls();
  ProfileRun run(flags);
  return flags.sweep ? run.sweep() : run.measure();
}

}  // namespace

Command add_profile(CLI::App& app) {
  const auto flags = std::make_shared<ProfileFlags>();
  ProfileOptions& options = flags->options;
  CLI::App& command = *app.add_subcommand("profile", "Measure a server's latency under load");
  CLI::Option* requests =
      add_count(command, "-n,--requests", flags->requests, 1, "Calls to measure");
  add_seconds(command, "--duration", options.duration, "Start calls for this long instead")
      ->excludes(requests);
  CLI::Option* concurrency = add_count(command, "-c,--concurrency", options.concurrency, 1,
                                       "A closed loop: this many calls at once [1]");
  add_rate(command, "--rate", options.rate, "An open loop: random arrivals, this many a second")
      ->excludes(concurrency);
  CLI::Option* sweep = command.add_flag(
      "--sweep", flags->sweep, "Find the highest load at which 99% of calls meet the limits");
  add_rate(command, "--max-load", flags->max_load, "The most that a sweep may try [1024]")
      ->needs(sweep);
  command.add_option("--seed", options.seed, "Of the arrivals [0]")->type_name("N");
  add_count(command, "--warmup", options.warmup, 0, "Calls to make first, and not measure [0]");
  CLI::Option* prompt = command.add_option("--prompt", flags->prompt, "What each call asks");
  CLI::Option* input =
      command
          .add_option("--input", flags->input, "Requests to send in turn, as `batch` reads them")
          ->type_name("FILE")
          ->excludes(prompt);
  add_count(command, "--prompt-tokens", options.prompt_tokens, 1,
            "Make up a new prompt of about this length for each call")
      ->excludes(prompt, input);
  add_count(command, "--max-tokens", flags->max_tokens, 1, "The token limit of each call");
  command.add_flag("--ignore-eos", flags->ignore_eos, "Ask that every answer reach --max-tokens");
  CLI::Option* whole = command.add_flag("--no-stream", flags->no_stream, "Ask for whole answers");
  command.add_flag("--no-usage", flags->no_usage, "Do not ask streams for their usage");
  add_seconds(command, "--slo-ttft", options.max_first_token, "The limit on time to first token")
      ->excludes(whole);
  add_seconds(command, "--slo-tpot", options.max_time_per_output_token,
              "The limit on time per output token")
      ->excludes(whole);
  command.add_option("--records", flags->records, "Write JSON Lines, one for each call")
      ->type_name("FILE");
  command.add_option("--html", flags->html, "Write a page with charts")->type_name("FILE");
  command.add_flag("--json", flags->json, "Print the figures as JSON");
  flags->server.add_to(command);
  command.footer(
      "A sweep varies --rate if that is given, or else --concurrency, and begins at its value.\n"
      "Each step takes --duration or --requests. With neither it takes 30 s, and by rate it\n"
      "goes on for up to 10 minutes until its verdict is clear. Retries are off unless\n"
      "--max-retries is given.\n\n"
      "Examples:\n  cochat profile --requests 200 --rate 50 --html report.html --dry-run\n"
      "  cochat profile --sweep --slo-ttft 0.5 --prompt-tokens 1000 --max-tokens 200 --ignore-eos");
  return {&command, [flags] { return run_profile_command(*flags); }};
}

}  // namespace cochat::cli
