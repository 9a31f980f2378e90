#include <algorithm>
#include <cmath>
#include <string>

#include "profile/profile_report.hpp"

namespace cochat::profiling {
namespace {

/// A chat template's opening is cached even when every prompt is new.
constexpr double tolerable_cached_share = 0.25;
/// A cache saves little time on a prompt with fewer tokens.
constexpr double long_prompt = 200;
constexpr double busy_share_of_core = 0.9;
constexpr Distribution::Milliseconds tolerable_lag(10);
constexpr Distribution::Milliseconds tolerable_stall(100);

bool ran_out_of_sockets(const ProfileRecord& record) {
  namespace errc = boost::system::errc;
  if (!record.timing.end.error) return false;
  const boost::system::error_code cause = record.timing.end.error->details().cause;
  return cause == errc::too_many_files_open || cause == errc::too_many_files_open_in_system ||
         cause == errc::address_not_available;
}

double cached_share(const ProfileReport& report) {
  const auto all = static_cast<double>(report.prompt_tokens.value_or(0));
  return all > 0 ? static_cast<double>(report.cached_tokens.value_or(0)) / all : 0;
}

/// The throughput that the same arrivals would show if no call were slower than the quickest.
double unhindered_throughput(const ProfileReport& report) {
  const std::chrono::duration<double> span =
      report.records.back().due + report.latency.percentile(0);
  return static_cast<double>(report.records.size()) / span.count();
}

}  // namespace

void add_warnings(ProfileReport& report) {
  const auto blame_client = [&report](const std::string& why) {
    report.warnings.push_back("the client was the bottleneck: " + why);
  };
  const bool has_success = report.failed < report.records.size();
  if (has_success && report.client_cpu > report.duration * busy_share_of_core) {
    blame_client("it used " + decimal_text(100 * report.client_cpu / report.duration, 0) +
                 "% of a core");
  }
  if (const auto lag = report.dispatch_lag.percentile(99); lag > tolerable_lag) {
    blame_client("it started calls late, by " + decimal_text(lag.count(), 1) + " ms at p99");
  }
  if (const auto lag = report.loop_lag.percentile(99); lag > tolerable_lag) {
    blame_client("it read replies late, by " + decimal_text(lag.count(), 1) + " ms at p99");
  }
  // One long stall is a single sample of the lag, but can make many calls late.
  if (const auto stall = report.loop_lag.percentile(100);
      stall > tolerable_stall && report.goodput_per_second < report.requests_per_second) {
    report.warnings.push_back("the client stalled for " + decimal_text(stall.count(), 0) +
                              " ms, which may be why calls missed the limits");
  }
  const auto starved =
      std::count_if(report.records.begin(), report.records.end(), ran_out_of_sockets);
  if (starved > 0) {
    blame_client("it had no file descriptor or port for " + std::to_string(starved) + " calls");
  }
  if (report.without_usage > 0) {
    report.warnings.push_back(std::to_string(report.without_usage) +
                              " replies had no usage, so their chunks were counted as tokens");
  }
  if (const double share = cached_share(report); share > tolerable_cached_share) {
    report.warnings.push_back(percent_text(share) +
                              " of the prompt tokens came from the server's cache, so first tokens "
                              "came sooner than for new prompts; made-up prompts avoid that");
  }
  if (report.interrupted) {
    report.warnings.emplace_back(
        "the run was interrupted: open calls are left out, so quick ones weigh too much");
  }
}

void add_load_warnings(ProfileReport& report, const ProfileOptions& options, bool has_repeated) {
  const auto successes = static_cast<double>(report.latency.samples().size());
  if (successes == 0) return;
  if (options.rate && unhindered_throughput(report) < 0.9 * *options.rate) {
    report.warnings.emplace_back(
        "the run was short, so its throughput is below the rate even if the server kept up: go by "
        "the share within the limits, or run for longer");
  }
  const double prompt = static_cast<double>(report.prompt_tokens.value_or(0)) / successes;
  if (has_repeated && !report.cached_tokens && prompt >= long_prompt) {
    report.warnings.emplace_back(
        "prompts were repeated, and the server does not say whether they came from its cache; "
        "made-up prompts avoid that");
  }
  const auto wanted = static_cast<double>(options.prompt_tokens);
  if (wanted > 0 && prompt > 0 && std::abs(prompt - wanted) > wanted / 4 + 50) {
    report.warnings.push_back("the server counted " + decimal_text(prompt, 0) +
                              " tokens in a made-up prompt of about " + number_text(wanted));
  }
}

}  // namespace cochat::profiling
