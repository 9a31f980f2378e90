#include "cli/profile/profile_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cochat/json.hpp>
#include <cochat/text.hpp>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat::cli {
namespace {

std::string times_row(std::string_view name, const Distribution& times) {
  if (times.samples().empty()) return "";
  std::string row = fmt::format("{:<22}{:>11.2f}", name, times.mean().count());
  for (const double percent : {50, 90, 99, 100}) {
    row += fmt::format("{:>11.2f}", times.percentile(percent).count());
  }
  return row + '\n';
}

std::string histogram_rows(std::string_view name, const Distribution& times) {
  if (times.samples().size() < 2) return "";
  constexpr std::size_t width = 40;
  const std::vector<std::size_t> counts =
      times.histogram(std::min<std::size_t>(times.samples().size(), 10));
  const std::size_t tallest = *std::max_element(counts.begin(), counts.end());
  double low = times.percentile(0).count();
  const double step = (times.percentile(100).count() - low) / static_cast<double>(counts.size());
  std::string rows = fmt::format("\n{}, ms\n", name);
  for (const std::size_t count : counts) {
    rows += fmt::format("{:>10.2f} to {:<10.2f}{:>7} ", low, low + step, count);
    for (std::size_t i = 0; i * tallest < count * width; ++i) rows += "█";
    rows += '\n';
    low += step;
  }
  return rows;
}

std::string prompt_row(const ProfileReport& report) {
  if (!report.prompt_tokens) return "";
  return fmt::format("Prompts     {} tokens, {}\n", *report.prompt_tokens,
                     report.cached_tokens ? fmt::format("{} cached", *report.cached_tokens)
                                          : "with no count of cached ones");
}

}  // namespace

std::string settings_rows(const boost::json::object& settings) {
  constexpr std::size_t width = 79;
  std::string rows;
  std::string row = "Settings   ";
  for (const auto& [name, value] : settings) {
    if (value.is_null()) continue;
    const std::string item = printable(
        fmt::format(" {}={}", std::string_view(name),
                    value.is_string() ? std::string(value.get_string()) : to_json(value)));
    if (row.size() + item.size() > width) rows += std::exchange(row, std::string(11, ' ')) + '\n';
    row += item;
  }
  return rows + row + '\n';
}

std::string attainment_text(const ProfileReport& report) {
  return fmt::format("{:.1f}%", std::floor(report.slo_attainment.value_or(0) * 1000 + 1e-9) / 10);
}

std::string error_rows(const ProfileReport& report) {
  std::string rows;
  std::set<ErrorKind> shown;
  for (const ProfileRecord& record : report.records) {
    const std::optional<Error>& error = record.timing.end.error;
    if (!error || !shown.insert(error->kind()).second) continue;
    rows += fmt::format("Errors      {} {}, first: {}\n", report.errors.at(error->kind()),
                        to_string(error->kind()), printable(error->what()));
  }
  return rows;
}

std::string profile_table(const ProfileReport& report) {
  const bool has_limit =
      !report.settings.at("slo_ttft_s").is_null() || !report.settings.at("slo_tpot_s").is_null();
  std::string text = settings_rows(report.settings);
  text += fmt::format(
      "Requests    {} in {:.2f} s, {} failed, at most {} at once\n"
      "Throughput  {:.2f} requests/s, {:.1f} output tokens/s\n"
      "Goodput     {:.2f} requests/s: {} of calls {}\n{}"
      "Client CPU  {:.2f} s\n{}",
      report.records.size(), report.duration.count(), report.failed, report.peak_concurrency,
      report.requests_per_second, report.output_tokens_per_second, report.goodput_per_second,
      attainment_text(report), has_limit ? "met the limits" : "succeeded", prompt_row(report),
      report.client_cpu.count(), error_rows(report));
  if (report.records.empty()) return text;
  text += fmt::format("\n{:<22}{:>11}{:>11}{:>11}{:>11}{:>11}\n", "ms", "mean", "p50", "p90", "p99",
                      "max");
  text += times_row("Time to first chunk", report.first_chunk) +
          times_row("Time to first token", report.first_token) +
          times_row("Inter-token latency", report.gaps) +
          times_row("Time per output token", report.time_per_output_token) +
          times_row("Latency", report.latency) + times_row("Dispatch lag", report.dispatch_lag) +
          times_row("Event loop lag", report.loop_lag);
  return text + (report.first_token.samples().empty()
                     ? histogram_rows("Latency", report.latency)
                     : histogram_rows("Time to first token", report.first_token));
}

}  // namespace cochat::cli
