#pragma once

#include <chrono>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/observer.hpp>
#include <optional>

namespace cochat::policy {

/// Whether a call that has given `chunk` out must stay with the attempt that it came from.
bool is_part_of_answer(const ChatChunk& chunk);

/// Decides whether one call may make another attempt, and after how long. It has no clock.
class Attempts {
 public:
  explicit Attempts(int max_retries) noexcept : max_retries_(max_retries) {}

  /// Takes note of a chunk that goes to the consumer.
  void hand_over(const ChatChunk& chunk) {
    if (!is_committed_) is_committed_ = is_part_of_answer(chunk);
  }

  /// Whether the call must stay with this attempt, since some of its answer has been given out.
  bool is_committed() const noexcept { return is_committed_; }

  bool has_retries_left() const noexcept { return !is_committed_ && retries_ < max_retries_; }

  /// Whether `error` would be followed by another attempt, if there is time for one.
  bool would_retry(const Error& error) const noexcept {
    return has_retries_left() && error.retryable();
  }

  /// The retry that follows `error`, or none if that is the call's end. `jitter` is random, from 0
  /// to 1.
  std::optional<RetryInfo> plan_retry(const Error& error, std::chrono::milliseconds time_left,
                                      double jitter);

 private:
  int max_retries_;
  int retries_ = 0;
  bool is_committed_ = false;
};

/// A value for `plan_retry()`.
double random_jitter();

}  // namespace cochat::policy
