#include <algorithm>
#include <cmath>
#include <cochat/profile_sweep.hpp>
#include <cochat/text.hpp>
#include <initializer_list>
#include <utility>

#include "base/json_access.hpp"
#include "profile/profile_report.hpp"
#include "profile/report_tables.hpp"

namespace cochat {
namespace profiling {
namespace {

/// `cells` side by side, each at the right of its width, or at the left if that is negative.
std::string in_columns(const Cells& cells, std::initializer_list<int> widths) {
  std::string line;
  const int* width = widths.begin();
  for (const std::string& cell : cells) {
    const std::string gap(std::max<std::ptrdiff_t>(std::abs(*width) - std::ssize(cell), 0), ' ');
    line += *width++ < 0 ? cell + gap : gap + cell;
  }
  return line;
}

std::string settings_text(const json::object& settings) {
  constexpr std::size_t width = 79;
  std::string text;
  std::string line = "Settings   ";
  for (const Cells& setting : setting_rows(settings)) {
    const std::string item = printable(' ' + setting[0] + '=' + setting[1]);
    if (line.size() + item.size() > width) text += std::exchange(line, std::string(11, ' ')) + '\n';
    line += item;
  }
  return text + line + '\n';
}

std::string errors_text(const ProfileReport& report) {
  std::string text;
  for (const Cells& error : error_rows(report)) {
    text += "Errors      " + error[1] + ' ' + error[0] + ", first: " + printable(error[2]) + '\n';
  }
  return text;
}

std::string figures_text(const ProfileReport& report) {
  const bool has_limit =
      member(report.settings, "slo_ttft_s") || member(report.settings, "slo_tpot_s");
  std::string text = "Requests    " + std::to_string(report.records.size()) + " in " +
                     decimal_text(report.duration.count(), 2) + " s, " +
                     std::to_string(report.failed) + " failed, at most " +
                     std::to_string(report.peak_concurrency) + " at once\n";
  text += "Throughput  " + decimal_text(report.requests_per_second, 2) + " requests/s, " +
          decimal_text(report.output_tokens_per_second, 1) + " output tokens/s\n";
  text += "Goodput     " + decimal_text(report.goodput_per_second, 2) +
          " requests/s: " + percent_text(report.slo_attainment.value_or(0)) +
          (has_limit ? " of calls met the limits\n" : " of calls succeeded\n");
  if (report.prompt_tokens) {
    text += "Prompts     " + std::to_string(*report.prompt_tokens) + " tokens, " +
            (report.cached_tokens ? std::to_string(*report.cached_tokens) + " cached\n"
                                  : "with no count of cached ones\n");
  }
  return text + "Client CPU  " + decimal_text(report.client_cpu.count(), 2) + " s\n";
}

std::string histogram_text(const std::string& name, const Distribution& times) {
  if (times.samples().size() < 2) return "";
  constexpr std::size_t width = 40;
  const std::vector<std::size_t> counts =
      times.histogram(std::min<std::size_t>(times.samples().size(), 10));
  const std::size_t tallest = std::ranges::max(counts);
  double low = times.percentile(0).count();
  const double step = (times.percentile(100).count() - low) / static_cast<double>(counts.size());
  std::string text = '\n' + name + ", ms\n";
  for (const std::size_t count : counts) {
    text += in_columns(
                {decimal_text(low, 2), " to ", decimal_text(low + step, 2), std::to_string(count)},
                {10, 0, -10, 7}) +
            ' ';
    for (std::size_t i = 0; i * tallest < count * width; ++i) text += "█";
    text += '\n';
    low += step;
  }
  return text;
}

char mark_of(const SweepReport& sweep, const ProfileReport& step) {
  if (is_best(sweep, step)) return '@';
  return step.meets_limits() ? 'o' : 'x';
}

std::string steps_text(const SweepReport& sweep) {
  const std::initializer_list<int> widths{11, 7, 7, 9, 9, 9, 8, 9, 8, 2};
  const char* load = text_of(member(sweep.settings, "sweep")) == "rate" ? "rate" : "concurrency";
  std::string text =
      '\n' + in_columns({"requests", "tokens", "p99, in ms, of", "within"}, {34, 9, 26, 8}) + '\n';
  text += in_columns({load, "calls", "failed", "a second", "a second", "TTFT", "TPOT", "latency",
                      "limits"},
                     widths) +
          '\n';
  for (const ProfileReport* step : steps_by_load(sweep)) {
    const std::string mark(1, mark_of(sweep, *step));
    text += in_columns(step_row(*step, number_text(step->load), mark), widths) + '\n';
  }
  return text;
}

/// A plot of the metric against the throughput, if the metric has a limit.
std::string curve_text(const SweepReport& sweep, const Metric& metric) {
  constexpr int width = 60;
  constexpr int height = 11;
  const SweepCurve curve(sweep, metric);
  if (curve.points.empty() || !curve.limit) return "";
  const double limit = *curve.limit;
  const double low = std::min(curve.least_time, limit / 2);
  const double fastest = std::max(curve.most_throughput, 1e-9);
  // The rows are equal ratios apart, and one of them is the limit itself.
  const double ratio = std::log(curve.most_time / low) / (height - 1);
  const auto level_of = [&](double time) { return std::lround(std::log(time / limit) / ratio); };
  std::string text = '\n' + std::string(metric.name) + ", p99 in ms\n";
  for (long level = level_of(curve.most_time); level >= level_of(low); --level) {
    std::string row(width + 1, level == 0 ? '-' : ' ');
    for (const auto& [step, time] : curve.points) {
      char& cell = row[static_cast<std::size_t>(step->requests_per_second / fastest * width)];
      // No other step may hide the answer.
      if (level_of(time) == level && cell != '@') cell = mark_of(sweep, *step);
    }
    row.erase(row.find_last_not_of(' ') + 1);
    text +=
        in_columns({decimal_text(limit * std::exp(ratio * static_cast<double>(level)), 1)}, {9}) +
        " |" + row + (level == 0 ? " limit\n" : "\n");
  }
  return text + "          +" + std::string(width + 1, '-') + '\n' +
         in_columns({"0", "requests/s", decimal_text(fastest, 2)},
                    {12, width / 2 + 1, width / 2 - 1}) +
         '\n';
}

}  // namespace
}  // namespace profiling

std::string to_text(const ProfileReport& report) {
  using namespace profiling;
  std::string text = settings_text(report.settings) + figures_text(report) + errors_text(report);
  if (report.records.empty()) return text;
  const std::initializer_list<int> widths{-22, 11, 11, 11, 11, 11};
  text += '\n' + in_columns({"ms", "mean", "p50", "p90", "p99", "max"}, widths) + '\n';
  for (const Cells& row : time_rows(report)) text += in_columns(row, widths) + '\n';
  return text + (report.first_token.samples().empty()
                     ? histogram_text("Latency", report.latency)
                     : histogram_text("Time to first token", report.first_token));
}

std::string to_text(const SweepReport& sweep) {
  using namespace profiling;
  std::string text = settings_text(sweep.settings);
  const std::vector<const ProfileReport*> steps = steps_by_load(sweep);
  const auto failing = std::ranges::find_if(steps, &ProfileReport::failed);
  if (failing != steps.end()) text += errors_text(**failing);
  if (!steps.empty()) {
    text += steps_text(sweep);
    for (const Metric& metric : metrics) text += curve_text(sweep, metric);
    text += "\n@ is the answer, o met the limits, and x missed them.\n";
  }
  return text + '\n' + sweep.answer + '\n';
}

}  // namespace cochat
