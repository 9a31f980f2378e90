#pragma once

#include <atomic>
#include <chrono>

#include "base/time.hpp"

namespace cochat::detail {

/// Tells whether a call has been sent, and for how long it has been waiting for its server. A wait
/// in this process, for a rate limit, a place in the pool or a key, stops it, and it then starts
/// from zero. Thread-safe.
class UpstreamClock {
 public:
  explicit UpstreamClock(Clock::time_point now) noexcept : since_(now) {}

  void stop() noexcept { since_ = end_of_time; }
  void restart(Clock::time_point now) noexcept { since_ = now; }

  /// A backend that never calls these two is taken to send at once.
  void expect_request() noexcept { expects_request_ = true; }
  void note_request() noexcept { has_sent_ = true; }
  bool has_sent() const noexcept {
    return has_sent_ || (!expects_request_ && since_.load() != end_of_time);
  }

  bool has_run_for(std::chrono::milliseconds span, Clock::time_point now) const noexcept {
    const Clock::time_point since = since_;
    return since != end_of_time && after(since, span) <= now;
  }

  /// Whether the server had a fair share of `timeout`, which passes `now`.
  bool is_to_blame_for(std::chrono::milliseconds timeout, Clock::time_point now) const noexcept {
    return has_run_for(timeout / 2, now);
  }

 private:
  std::atomic<Clock::time_point> since_;
  std::atomic<bool> expects_request_ = false;
  std::atomic<bool> has_sent_ = false;
};

}  // namespace cochat::detail
