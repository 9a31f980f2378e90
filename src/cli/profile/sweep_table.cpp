#include "cli/profile/sweep_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/profile/profile_table.hpp"

namespace cochat::cli {
namespace {

/// A step, and its mark in the plot.
struct MarkedStep {
  const ProfileReport* report;
  char mark;
};

std::vector<MarkedStep> marked_steps(const SweepReport& sweep) {
  std::vector<MarkedStep> steps;
  for (const ProfileReport& step : sweep.steps) {
    if (step.interrupted) continue;
    const char mark = step.meets_limits() ? 'o' : 'x';
    steps.push_back({&step, sweep.best && &step == &sweep.steps[*sweep.best] ? '@' : mark});
  }
  std::ranges::sort(steps, {},
                    [](auto& step) { return std::pair(step.report->load, step.report); });
  return steps;
}

std::string step_rows(const std::vector<MarkedStep>& steps, bool is_rate) {
  const auto p99 = [](const Distribution& times) {
    return times.samples().empty() ? "-" : fmt::format("{:.1f}", times.percentile(99).count());
  };
  constexpr std::string_view columns = "{:>11}{:>7}{:>7}{:>9}{:>9}{:>9}{:>8}{:>9}{:>8}{}\n";
  std::string rows =
      fmt::format("\n{:>34}{:>9}{:>26}{:>8}\n", "requests", "tokens", "p99, in ms, of", "within");
  rows += fmt::format(columns, is_rate ? "rate" : "concurrency", "calls", "failed", "a second",
                      "a second", "TTFT", "TPOT", "latency", "limits", "");
  for (const auto& [step, mark] : steps) {
    rows += fmt::format(columns, fmt::format("{:g}", step->load), step->records.size(),
                        step->failed, fmt::format("{:.2f}", step->requests_per_second),
                        fmt::format("{:.0f}", step->output_tokens_per_second),
                        p99(step->first_token), p99(step->time_per_output_token),
                        p99(step->latency), attainment_text(*step), fmt::format(" {}", mark));
  }
  return rows;
}

/// The p99 of `times` against the throughput, if the settings have this limit for them.
std::string limit_plot(std::vector<MarkedStep> steps, std::string_view name,
                       Distribution ProfileReport::* times, const boost::json::value* limit_s) {
  constexpr std::size_t width = 60;
  constexpr std::size_t height = 11;
  constexpr double least_ms = 0.01;
  std::erase_if(steps, [&](auto& step) { return (step.report->*times).samples().empty(); });
  if (steps.empty() || limit_s == nullptr || !limit_s->is_double()) return "";
  const auto time_of = [&](const MarkedStep& step) {
    return std::max((step.report->*times).percentile(99).count(), least_ms);
  };
  const double limit = std::max(limit_s->get_double() * 1000, least_ms);
  double low = limit / 2, high = limit, fastest = 1e-9;
  for (const MarkedStep& step : steps) {
    low = std::min(low, time_of(step));
    high = std::max(high, time_of(step));
    fastest = std::max(fastest, step.report->requests_per_second);
  }
  // The rows are equal ratios apart, and one of them is the limit itself.
  const double ratio = std::log(high / low) / (height - 1);
  const auto level_of = [&](double time) { return std::lround(std::log(time / limit) / ratio); };
  // The answer is drawn last, so that no other step hides it.
  std::ranges::partition(steps, [](const MarkedStep& step) { return step.mark != '@'; });
  std::string plot = fmt::format("\n{}, p99 in ms\n", name);
  for (long level = level_of(high); level >= level_of(low); --level) {
    std::string row(width + 1, level == 0 ? '-' : ' ');
    for (const MarkedStep& step : steps) {
      if (level_of(time_of(step)) != level) continue;
      row[static_cast<std::size_t>(step.report->requests_per_second / fastest * width)] = step.mark;
    }
    row.erase(row.find_last_not_of(' ') + 1);
    plot += fmt::format("{:>9.1f} |{}{}\n", limit * std::exp(ratio * static_cast<double>(level)),
                        row, level == 0 ? " limit" : "");
  }
  return plot + fmt::format("{:>10}+{:-<{}}\n{:>12}{:^{}}{:>8.2f}\n", "", "", width + 1, 0,
                            "requests/s", width - 8, fastest);
}

}  // namespace

std::string sweep_table(const SweepReport& sweep) {
  const std::vector<MarkedStep> steps = marked_steps(sweep);
  std::string text = settings_rows(sweep.settings);
  const auto failing = std::ranges::find_if(steps, [](auto& step) { return step.report->failed; });
  if (failing != steps.end()) text += error_rows(*failing->report);
  if (!steps.empty()) {
    text += step_rows(steps, sweep.settings.at("sweep") == "rate") +
            limit_plot(steps, "Time to first token", &ProfileReport::first_token,
                       sweep.settings.if_contains("slo_ttft_s")) +
            limit_plot(steps, "Time per output token", &ProfileReport::time_per_output_token,
                       sweep.settings.if_contains("slo_tpot_s")) +
            "\n@ is the answer, o met the limits, and x missed them.\n";
  }
  return text + '\n' + sweep.answer + '\n';
}

}  // namespace cochat::cli
