#pragma once

#include <array>
#include <cochat/profile_sweep.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the text and the page of a report both show. No text here is escaped yet.
namespace cochat::profiling {

using Cells = std::vector<std::string>;

/// One of a report's distributions.
struct Metric {
  const char* name;
  Distribution ProfileReport::* times;
  bool is_swept = false;           ///< Whether a sweep shows it.
  std::string_view limit_setting;  ///< The setting that has its limit, in seconds.
};

inline constexpr std::array<Metric, 7> metrics{{
    {"Time to first chunk", &ProfileReport::first_chunk, false, ""},
    {"Time to first token", &ProfileReport::first_token, true, "slo_ttft_s"},
    {"Inter-token latency", &ProfileReport::gaps, false, ""},
    {"Time per output token", &ProfileReport::time_per_output_token, true, "slo_tpot_s"},
    {"Latency", &ProfileReport::latency, true, ""},
    {"Dispatch lag", &ProfileReport::dispatch_lag, false, ""},
    {"Event loop lag", &ProfileReport::loop_lag, false, ""},
}};

/// The name and value of each setting that is not null.
std::vector<Cells> setting_rows(const boost::json::object& settings);
/// The name, mean, p50, p90, p99 and maximum of each metric that has samples.
std::vector<Cells> time_rows(const ProfileReport& report);
/// The name, count and first message of each kind of error.
std::vector<Cells> error_rows(const ProfileReport& report);
/// `load`, the calls, failures and two rates, the p99 of each swept metric, the share within the
/// limits, and `verdict`.
Cells step_row(const ProfileReport& step, std::string load, std::string verdict);

/// The finished steps, lowest load first.
std::vector<const ProfileReport*> steps_by_load(const SweepReport& sweep);
bool is_best(const SweepReport& sweep, const ProfileReport& step);

/// The p99 of a metric, in milliseconds, against the throughput. No time is 0.
struct SweepCurve {
  struct Point {
    const ProfileReport* step;
    double time;
  };

  SweepCurve(const SweepReport& sweep, const Metric& metric);

  std::vector<Point> points;  ///< Of the steps that have samples, lowest load first.
  std::optional<double> limit;
  double least_time = 0;  ///< Of the points and the limit.
  double most_time = 0;
  double most_throughput = 0;
};

}  // namespace cochat::profiling
