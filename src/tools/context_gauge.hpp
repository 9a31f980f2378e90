#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace cochat::tools {

/// The estimated tokens of a request.
struct RequestSize {
  std::int64_t history() const noexcept { return std::max<std::int64_t>(total - fixed, 0); }

  std::int64_t total = 0;
  std::int64_t fixed = 0;  ///< The tools, the instructions and the running task, which must stay.
};

/// Tells when a request must shrink, and to what. It learns from what the provider counts, takes
/// and refuses. Its sizes are in estimated tokens, whatever the real ones are. It has no I/O.
class ContextGauge {
 public:
  /// `threshold` is in the provider's tokens.
  explicit ContextGauge(std::int64_t threshold) : threshold_(static_cast<double>(threshold)) {}

  void note_answer(std::int64_t total, std::optional<std::int64_t> counted) {
    accepted_ = std::max(accepted_, total);
    sent_ = counted > 0 ? total : 0;
    // A server that leaves cached tokens out counts far too few.
    if (sent_ > 0)
      scale_ = std::min(static_cast<double>(sent_) / static_cast<double>(*counted), 2.0);
  }

  /// The limit is between what was last taken and this. If those are far apart, it halves.
  void note_refusal(const RequestSize& size) {
    const std::int64_t history = size.history();
    const std::int64_t taken = std::exchange(accepted_, 0) - size.fixed;
    capacity_ = size.fixed + std::clamp(taken, history / 2, history * 9 / 10);
  }

  /// The most that the history of this request may take, if it takes too much.
  std::optional<std::int64_t> room_for(const RequestSize& size) const {
    if (capacity_ && size.total > *capacity_) return *capacity_ - std::min(size.fixed, *capacity_);
    const std::int64_t known = std::min(size.total, sent_);
    const double tokens =
        static_cast<double>(known) / scale_ + static_cast<double>(size.total - known);
    // If the fixed part alone nearly reaches the threshold, a summary in each round would not help.
    const std::int64_t least = scaled_threshold() / 4;
    if (tokens < threshold_ || size.history() <= least) return std::nullopt;
    return std::min(size.history(), std::max(scaled_threshold() - size.fixed, least));
  }

  /// The size of a request that is likely to be taken.
  std::int64_t capacity() const {
    return capacity_.value_or(std::max(scaled_threshold(), accepted_));
  }

 private:
  std::int64_t scaled_threshold() const {
    return static_cast<std::int64_t>(std::min(threshold_ * scale_, 1e15));
  }

  double threshold_;
  double scale_ = 1;           // Estimated tokens for each of the provider's.
  std::int64_t sent_ = 0;      // The size of the last request, if the provider counted it.
  std::int64_t accepted_ = 0;  // The largest since the last refusal.
  std::optional<std::int64_t> capacity_;
};

}  // namespace cochat::tools
