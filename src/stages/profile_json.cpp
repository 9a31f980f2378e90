#include <cochat/json.hpp>
#include <cochat/profile.hpp>
#include <string>
#include <string_view>

#include "stages/profile_report.hpp"

namespace cochat {
namespace stages {
namespace {

constexpr int profile_format = 1;

/// Writes a JSON object or array. Boost.JSON would write 12.5 as 1.25E1, which people also read.
class JsonList {
 public:
  JsonList& add(std::string_view json) {
    text_.append(text_.empty() ? "" : ",").append(json);
    return *this;
  }
  JsonList& add(std::string_view name, std::string_view json) {
    return add("\"" + std::string(name) + "\":" + std::string(json));
  }
  JsonList& count(std::string_view name, auto number) { return add(name, std::to_string(number)); }
  JsonList& real(std::string_view name, double number) {
    return add(name, decimal_text(number, 6));
  }
  JsonList& flag(std::string_view name, bool value) { return add(name, value ? "true" : "false"); }
  JsonList& text(std::string_view name, std::string_view value) {
    return add(name, to_json(boost::json::value(value)));
  }
  JsonList& time(std::string_view name, const std::optional<Distribution::Milliseconds>& value) {
    return value ? real(name, value->count()) : add(name, "null");
  }

  std::string object() const { return "{" + text_ + "}"; }
  std::string array() const { return "[" + text_ + "]"; }

 private:
  std::string text_;
};

std::string distribution_json(const Distribution& times) {
  if (times.samples().empty()) return "null";
  return JsonList()
      .time("mean", times.mean())
      .time("p50", times.percentile(50))
      .time("p90", times.percentile(90))
      .time("p99", times.percentile(99))
      .time("max", times.percentile(100))
      .object();
}

std::string call_error_json(const std::optional<Error>& error) {
  if (!error) return "null";
  return JsonList()
      .text("kind", to_string(error->kind()))
      .text("message", error->what())
      .count("status", error->status())
      .object();
}

}  // namespace
}  // namespace stages

std::string to_json(const ProfileRecord& record) {
  const Timing& timing = record.timing;
  const std::optional<Usage>& usage = timing.end.usage;
  stages::JsonList gaps;
  for (const Distribution::Milliseconds gap : timing.gaps) {
    gaps.add(stages::decimal_text(gap.count(), 6));
  }
  return stages::JsonList()
      .count("format", stages::profile_format)
      .count("index", record.index)
      .count("start_ns", timing.started_at.time_since_epoch().count())
      .count("end_ns", timing.ended_at.time_since_epoch().count())
      .time("due_ms", record.due)
      .time("dispatch_lag_ms", record.dispatch_lag)
      .time("first_chunk_ms", timing.first_chunk)
      .time("ttft_ms", timing.first_token)
      .time("tpot_ms", timing.time_per_output_token())
      .time("latency_ms", timing.latency)
      .count("chunks", timing.chunks)
      .add("prompt_tokens",
           usage && usage->prompt_tokens ? std::to_string(*usage->prompt_tokens) : "null")
      .count("output_tokens", timing.output_tokens())
      .flag("tokens_from_usage", timing.has_token_count())
      .flag("good", record.is_good)
      .add("error", stages::call_error_json(timing.end.error))
      .add("itl_ms", gaps.array())
      .object();
}

std::string to_json(const ProfileReport& report) {
  stages::JsonList errors;
  for (const auto& [kind, count] : report.errors) errors.count(to_string(kind), count);
  stages::JsonList warnings;
  for (const std::string& text : report.warnings) warnings.add(to_json(boost::json::value(text)));
  return stages::JsonList()
      .count("format", stages::profile_format)
      .count("requests", report.records.size())
      .count("failed", report.failed)
      .add("errors", errors.object())
      .flag("interrupted", report.interrupted)
      .count("peak_concurrency", report.peak_concurrency)
      .real("duration_s", report.duration.count())
      .count("chunks", report.chunks)
      .count("output_tokens", report.output_tokens)
      .count("requests_without_usage", report.without_usage)
      .real("output_tokens_per_s", report.output_tokens_per_second)
      .real("requests_per_s", report.requests_per_second)
      .real("goodput_per_s", report.goodput_per_second)
      .real("client_cpu_s", report.client_cpu.count())
      .add("ttft_ms", stages::distribution_json(report.first_token))
      .add("first_chunk_ms", stages::distribution_json(report.first_chunk))
      .add("itl_ms", stages::distribution_json(report.gaps))
      .add("tpot_ms", stages::distribution_json(report.time_per_output_token))
      .add("latency_ms", stages::distribution_json(report.latency))
      .add("dispatch_lag_ms", stages::distribution_json(report.dispatch_lag))
      .add("loop_lag_ms", stages::distribution_json(report.loop_lag))
      .add("warnings", warnings.array())
      .object();
}

}  // namespace cochat
