#include "profile/profile_report.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/json_writer.hpp"

namespace cochat {

Distribution::Distribution(std::vector<Timing::Duration> samples) : samples_(std::move(samples)) {
  std::sort(samples_.begin(), samples_.end());
}

Distribution::Milliseconds Distribution::mean() const noexcept {
  if (samples_.empty()) return {};
  return std::accumulate(samples_.begin(), samples_.end(), Milliseconds()) / samples_.size();
}

Distribution::Milliseconds Distribution::percentile(double percent) const noexcept {
  if (samples_.empty()) return {};
  const std::size_t last = samples_.size() - 1;
  const double rank =
      (percent > 0 ? std::min(percent, 100.0) : 0) / 100 * static_cast<double>(last);
  const auto below = static_cast<std::size_t>(rank);
  const Milliseconds step = samples_[std::min(below + 1, last)] - samples_[below];
  return samples_[below] + step * (rank - static_cast<double>(below));
}

std::vector<std::size_t> Distribution::histogram(std::size_t bins) const {
  std::vector<std::size_t> counts(bins);
  if (bins == 0 || samples_.empty()) return counts;
  const Milliseconds range = std::max(samples_.back() - samples_.front(), Timing::Duration(1));
  for (const Timing::Duration sample : samples_) {
    const double place = (sample - samples_.front()) / range * static_cast<double>(bins);
    ++counts[std::min(static_cast<std::size_t>(place), bins - 1)];
  }
  return counts;
}

namespace profiling {
namespace {

/// A server may claim any count, so the sum stops at the ends of its range.
void add_tokens(std::optional<std::int64_t>& sum, std::optional<std::int64_t> count) {
  if (!count) return;
  const std::int64_t so_far = sum.value_or(0);
  sum = so_far + std::clamp<std::int64_t>(*count, 0, INT64_MAX - so_far);
}

}  // namespace

void summarise(ProfileReport& report) {
  std::ranges::sort(report.records, {}, &ProfileRecord::index);
  std::vector<Timing::Duration> first_chunk, first_token, gaps, per_token, latency, lag;
  std::size_t good = 0;
  for (const ProfileRecord& record : report.records) {
    const Timing& timing = record.timing;
    lag.push_back(record.dispatch_lag);
    if (timing.end.error) {
      ++report.failed;
      ++report.errors[timing.end.error->kind()];
      continue;
    }
    if (record.is_good) ++good;
    if (!timing.has_token_count()) ++report.without_usage;
    report.chunks += timing.chunks;
    report.output_tokens += std::min(timing.output_tokens(), INT64_MAX - report.output_tokens);
    if (timing.end.usage) {
      add_tokens(report.prompt_tokens, timing.end.usage->prompt_tokens);
      add_tokens(report.cached_tokens, timing.end.usage->cached_tokens);
    }
    if (timing.first_chunk) first_chunk.push_back(*timing.first_chunk);
    if (timing.first_token) first_token.push_back(*timing.first_token);
    if (const auto time = timing.time_per_output_token()) per_token.push_back(*time);
    gaps.insert(gaps.end(), timing.gaps.begin(), timing.gaps.end());
    latency.push_back(timing.latency);
  }
  const auto per_second = [&report](auto count) {
    return report.duration.count() > 0 ? static_cast<double>(count) / report.duration.count() : 0;
  };
  if (!report.records.empty()) {
    report.slo_attainment = static_cast<double>(good) / static_cast<double>(report.records.size());
  }
  report.requests_per_second = per_second(latency.size());
  report.goodput_per_second = per_second(good);
  report.output_tokens_per_second = per_second(report.output_tokens);
  report.first_chunk = Distribution(std::move(first_chunk));
  report.first_token = Distribution(std::move(first_token));
  report.gaps = Distribution(std::move(gaps));
  report.time_per_output_token = Distribution(std::move(per_token));
  report.latency = Distribution(std::move(latency));
  report.dispatch_lag = Distribution(std::move(lag));
  add_warnings(report);
}

std::string decimal_text(double number, int decimals) {
  std::array<char, 64> digits{};
  const auto [end, error] = std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                          std::chars_format::fixed, decimals);
  return error == std::errc() ? std::string(digits.data(), end) : "0";
}

std::string percent_text(double share) {
  return decimal_text(std::floor(share * 1000 + 1e-9) / 10, 1) + "%";
}

std::string number_text(double number) {
  std::string text;
  append_json_number(text, number);
  return text;
}

}  // namespace profiling
}  // namespace cochat
