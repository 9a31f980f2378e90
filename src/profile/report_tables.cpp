#include "profile/report_tables.hpp"

#include <algorithm>
#include <cochat/json.hpp>
#include <map>
#include <utility>

#include "base/json_access.hpp"
#include "profile/profile_report.hpp"

namespace cochat::profiling {

std::vector<Cells> setting_rows(const json::object& settings) {
  std::vector<Cells> rows;
  for (const auto& [name, value] : settings) {
    if (value.is_null()) continue;
    rows.push_back({name, value.is_string() ? std::string(value.get_string()) : to_json(value)});
  }
  return rows;
}

std::vector<Cells> time_rows(const ProfileReport& report) {
  std::vector<Cells> rows;
  for (const Metric& metric : metrics) {
    const Distribution& times = report.*metric.times;
    if (times.samples().empty()) continue;
    rows.push_back({metric.name, decimal_text(times.mean().count(), 2)});
    for (const double percent : {50, 90, 99, 100}) {
      rows.back().push_back(decimal_text(times.percentile(percent).count(), 2));
    }
  }
  return rows;
}

std::vector<Cells> error_rows(const ProfileReport& report) {
  std::vector<Cells> rows;
  std::map<ErrorKind, std::size_t> unshown = report.errors;
  for (const ProfileRecord& record : report.records) {
    const std::optional<Error>& error = record.timing.end.error;
    if (!error || unshown.erase(error->kind()) == 0) continue;
    rows.push_back({std::string(to_string(error->kind())),
                    std::to_string(report.errors.at(error->kind())), error->what()});
  }
  return rows;
}

Cells step_row(const ProfileReport& step, std::string load, std::string verdict) {
  const auto p99 = [](const Distribution& times) {
    return times.samples().empty() ? "-" : decimal_text(times.percentile(99).count(), 1);
  };
  return {std::move(load),
          std::to_string(step.records.size()),
          std::to_string(step.failed),
          decimal_text(step.requests_per_second, 2),
          decimal_text(step.output_tokens_per_second, 0),
          p99(step.first_token),
          p99(step.time_per_output_token),
          p99(step.latency),
          percent_text(step.slo_attainment.value_or(0)),
          std::move(verdict)};
}

std::vector<const ProfileReport*> steps_by_load(const SweepReport& sweep) {
  std::vector<const ProfileReport*> steps;
  for (const ProfileReport& step : sweep.steps) {
    if (!step.interrupted) steps.push_back(&step);
  }
  std::ranges::sort(steps, {}, [](const auto* step) { return std::pair(step->load, step); });
  return steps;
}

bool is_best(const SweepReport& sweep, const ProfileReport& step) {
  return sweep.best && &step == &sweep.steps.at(*sweep.best);
}

SweepCurve::SweepCurve(const SweepReport& sweep, const Metric& metric) {
  constexpr double shortest = 0.01;  // The axis is logarithmic.
  if (const auto seconds = number_of(member(sweep.settings, metric.limit_setting))) {
    least_time = most_time = limit.emplace(std::max(*seconds * 1000, shortest));
  }
  for (const ProfileReport* step : steps_by_load(sweep)) {
    const Distribution& times = step->*metric.times;
    if (times.samples().empty()) continue;
    const double time = std::max(times.percentile(99).count(), shortest);
    points.push_back({step, time});
    least_time = least_time > 0 ? std::min(least_time, time) : time;
    most_time = std::max(most_time, time);
    most_throughput = std::max(most_throughput, step->requests_per_second);
  }
}

}  // namespace cochat::profiling
