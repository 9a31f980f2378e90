#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace cochat::profiling {

/// Chooses the loads of a sweep. It doubles the load until one misses the limits, or halves it
/// until one meets them, and then bisects. No answer rests on a verdict that is not sure: that load
/// is tried again. So is the lowest miss, since one stall or a cold start would otherwise decide
/// the answer. A search has three tries of that kind, so that luck cannot carry it up for ever.
class SweepSearch {
 public:
  /// A concurrency `is_whole`, and goes down to 1. A rate goes down to a sixteenth of `start`. The
  /// bisection ends when a miss is at most `close_enough` times a pass.
  SweepSearch(double start, double most, bool is_whole, double close_enough = 1.05)
      : start_(start),
        least_(is_whole ? 1 : start / 16),
        most_(is_whole ? std::floor(most) : most),
        is_whole_(is_whole),
        close_enough_(close_enough) {}

  /// The load to try, or nothing when the search is over.
  std::optional<double> next() const {
    if (verdicts_.empty()) return start_;
    const double low = best().value_or(0);
    const std::optional<double> high = bound();
    if (high) {
      if (!verdicts_.at(*high).is_sure) return high;
      const double middle = rounded((low + *high) / 2);
      if (*high > low * close_enough_ && middle > low && middle >= least_ * 0.9) return middle;
    } else if (low < most_) {
      return std::min(low * 2, most_);
    }
    if (best() && !verdicts_.at(low).is_sure) return low;
    return high && verdicts_.at(*high).misses < 2 && second_tries_ < 3 ? high : std::nullopt;
  }

  /// Whether `load` is new and no load has missed yet, so that a glance at it will do.
  bool is_climbing_to(double load) const {
    const auto has_missed = [](const auto& entry) { return entry.second.misses > 0; };
    return !verdicts_.contains(load) && std::ranges::none_of(verdicts_, has_missed);
  }

  /// A load's latest verdict holds, and its second must be sure.
  void record(double load, bool has_met, bool is_sure = true) {
    Verdict& verdict = verdicts_[load];
    if (verdict.is_sure) ++second_tries_;
    verdict = {has_met, is_sure, verdict.misses + (has_met ? 0 : 1)};
  }

  /// The highest load that met the limits.
  std::optional<double> best() const {
    std::optional<double> highest;
    for (const auto& [load, verdict] : verdicts_) {
      if (verdict.has_met) highest = load;
    }
    return highest;
  }

  /// The lowest load above that one, which missed them.
  std::optional<double> bound() const {
    const auto lowest = verdicts_.upper_bound(best().value_or(0));
    return lowest == verdicts_.end() ? std::nullopt : std::optional(lowest->first);
  }

 private:
  struct Verdict {
    bool has_met = false;
    bool is_sure = false;
    int misses = 0;
  };

  double rounded(double load) const {
    if (is_whole_) return std::floor(load);
    const double scale = std::pow(10, std::max(0.0, 2 - std::floor(std::log10(load))));
    return std::round(load * scale) / scale;  // Three digits read well.
  }

  double start_;
  double least_;
  double most_;
  bool is_whole_;
  double close_enough_;
  std::map<double, Verdict> verdicts_;
  int second_tries_ = 0;
};

}  // namespace cochat::profiling
