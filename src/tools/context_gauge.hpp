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
  explicit ContextGauge(std::int64_t threshold)
      : threshold_(std::min<std::int64_t>(threshold, INT32_MAX)) {}

  void note_answer(std::int64_t total, std::optional<std::int64_t> counted) {
    accepted_ = std::max(accepted_, total);
    guess_.reset();
    if (counted.value_or(0) <= 0) return;
    sent_ = total;
    // A server that leaves cached tokens out counts far too few.
    counted_ =
        std::clamp<std::int64_t>(*counted, std::min<std::int64_t>(total / 2, INT32_MAX), INT32_MAX);
  }

  /// The limit is between what was last taken and this. If those are far apart, it halves.
  void note_refusal(const RequestSize& size) {
    capacity_ = below(size);
    guess_.reset();
  }
  /// The same for a request that may have left too little room, which holds until the next answer.
  void note_doubt(const RequestSize& size) { guess_ = below(size); }

  /// The most that the history of this request may take, if it takes too much.
  std::optional<std::int64_t> room_for(const RequestSize& size) const {
    const std::int64_t most = std::min(capacity_.value_or(INT64_MAX), guess_.value_or(INT64_MAX));
    if (size.total > most) return most - std::min(size.fixed, most);
    // What the provider counted for the last request, or for the part of it that is left.
    const std::int64_t known = std::min(size.total, sent_);
    const std::int64_t excess = known == 0 ? 0 : (counted_ - sent_) * known / sent_;
    const std::int64_t tokens = size.total + excess;
    // If the fixed part alone nearly reaches the threshold, a summary in each round would not help.
    const std::int64_t least = threshold_ / 4;
    if (tokens < threshold_ || static_cast<double>(size.history()) * static_cast<double>(tokens) <=
                                   static_cast<double>(least * size.total))
      return std::nullopt;
    return std::min(size.history(), std::max(threshold_ - excess - size.fixed, least));
  }

  /// The size of a request that is likely to be taken.
  std::int64_t capacity() const {
    return guess_.value_or(
        capacity_.value_or(std::max(threshold_ - (counted_ - sent_), accepted_)));
  }

 private:
  std::int64_t below(const RequestSize& size) {
    const std::int64_t taken = std::exchange(accepted_, 0) - size.fixed;
    return size.fixed + std::clamp(taken, size.history() / 2, size.history() * 9 / 10);
  }

  std::int64_t threshold_;
  std::int64_t sent_ = 0;      // The size of the last request that the provider counted.
  std::int64_t counted_ = 0;   // That count.
  std::int64_t accepted_ = 0;  // The largest size since the last refusal.
  std::optional<std::int64_t> capacity_;
  std::optional<std::int64_t> guess_;
};

}  // namespace cochat::tools
