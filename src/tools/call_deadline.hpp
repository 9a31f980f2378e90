#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>

#include "base/time.hpp"

namespace cochat::tools {

/// The two timeouts of a tool's call. It has no clock and no timer. Thread-safe.
class CallDeadline {
 public:
  using Span = std::chrono::milliseconds;

  void start(Span total, Span idle, Clock::time_point now) {
    const std::lock_guard lock(mutex_);
    total_ = total;
    idle_ = idle;
    started_at_ = heard_at_ = now;
  }

  void note_progress(Clock::time_point now) {
    const std::lock_guard lock(mutex_);
    heard_at_ = now;
  }

  void pause(Clock::time_point now) {
    const std::lock_guard lock(mutex_);
    if (pauses_++ == 0) paused_at_ = now;
  }

  void resume(Clock::time_point now) {
    const std::lock_guard lock(mutex_);
    if (--pauses_ == 0) started_at_ += now - paused_at_;
    heard_at_ = now;
  }

  /// When to ask again. A time that is not after `now` means that the call has timed out.
  Clock::time_point due(Clock::time_point now) const {
    const std::lock_guard lock(mutex_);
    if (pauses_ == 0) return std::min(after(started_at_, total_), after(heard_at_, idle_));
    const Clock::time_point if_resumed =
        std::min(after(started_at_ + (now - paused_at_), total_), after(now, idle_));
    return std::max(if_resumed, now + Span(100));
  }

  /// What a model is told once the nearer timeout has passed.
  std::string describe() const {
    const std::lock_guard lock(mutex_);
    const bool is_idle = after(heard_at_, idle_) < after(started_at_, total_);
    return "this call timed out after " + std::to_string((is_idle ? idle_ : total_).count()) +
           (is_idle ? " ms of silence" : " ms") + "; it may have taken effect.";
  }

 private:
  mutable std::mutex mutex_;
  Span total_ = Span::max();
  Span idle_ = Span::max();
  Clock::time_point started_at_;
  Clock::time_point heard_at_;
  Clock::time_point paused_at_;
  int pauses_ = 0;
};

}  // namespace cochat::tools
