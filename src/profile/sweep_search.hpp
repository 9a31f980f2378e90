#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace cochat::profiling {

/// Chooses the loads of a sweep. It doubles the load until one misses the limits, or halves it
/// until one meets them, and then bisects. The lowest miss is tried a second time, since one stall
/// or a cold start would otherwise decide the answer. A search has three such tries, so that luck
/// cannot carry it up for ever.
class SweepSearch {
 public:
  /// A concurrency `is_whole`, and goes down to 1. A rate goes down to a sixteenth of `start`.
  SweepSearch(double start, double most, bool is_whole)
      : start_(start),
        least_(is_whole ? 1 : start / 16),
        most_(is_whole ? std::floor(most) : most),
        is_whole_(is_whole) {}

  /// The load to try, or nothing when the search is over.
  std::optional<double> next() const {
    constexpr double close_enough = 1.05;
    const std::optional<double> high = bound();
    if (!high) {
      if (!best_) return start_;
      return *best_ < most_ ? std::optional(std::min(*best_ * 2, most_)) : std::nullopt;
    }
    const double low = best_.value_or(0);
    const double middle = rounded((low + *high) / 2);
    if (*high > low * close_enough && middle > low && middle >= least_ * 0.9) return middle;
    return misses_.at(*high) < 2 && second_tries_ < 3 ? high : std::nullopt;
  }

  void record(double load, bool has_met) {
    if (misses_.contains(load)) ++second_tries_;
    if (has_met) {
      best_ = std::max(load, best_.value_or(0));
    } else {
      ++misses_[load];
    }
  }

  /// The highest load that met the limits.
  std::optional<double> best() const { return best_; }

  /// The lowest load above that one to miss them.
  std::optional<double> bound() const {
    const auto lowest = misses_.upper_bound(best_.value_or(0));
    return lowest == misses_.end() ? std::nullopt : std::optional(lowest->first);
  }

 private:
  double rounded(double load) const {
    if (is_whole_) return std::floor(load);
    const double scale = std::pow(10, std::max(0.0, 2 - std::floor(std::log10(load))));
    return std::round(load * scale) / scale;  // Three digits read well.
  }

  double start_;
  double least_;
  double most_;
  bool is_whole_;
  std::optional<double> best_;
  std::map<double, int> misses_;
  int second_tries_ = 0;
};

}  // namespace cochat::profiling
