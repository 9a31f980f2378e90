#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "base/time.hpp"

namespace cochat::policy {

/// A budget that refills evenly. It starts full, and may go into debt. It has no clock.
class TokenBucket {
 public:
  using Seconds = std::chrono::duration<double>;

  /// With no rate it allows everything.
  TokenBucket(std::optional<double> per_minute, Seconds burst, Clock::time_point now)
      : per_second_(per_minute.value_or(0) / 60),
        capacity_(per_second_ * burst.count()),
        level_(capacity_),
        updated_(now) {}

  /// When `amount` can be taken. More than the bucket holds can be when it is full.
  Clock::time_point ready_at(double amount, Clock::time_point now) {
    refill(now);
    const double missing = std::min(amount, capacity_) - level_;
    if (per_second_ == 0 || missing <= 0) return now;
    return now + std::chrono::ceil<Clock::time_point::duration>(
                     Seconds(std::min(missing / per_second_, 1e9)));
  }

  /// What has been used stays used, as far as the new bucket holds it.
  void set_rate(double per_minute, Seconds burst, Clock::time_point now) {
    refill(now);
    const double used = capacity_ - level_;
    per_second_ = per_minute / 60;
    capacity_ = per_minute * (burst.count() / 60);
    level_ = std::max(capacity_ - used, 0.0);
  }

  /// A negative amount is given back.
  void take(double amount, Clock::time_point now) {
    refill(now);
    level_ = std::min(level_ - amount, capacity_);
  }

 private:
  void refill(Clock::time_point now) {
    level_ = std::min(level_ + Seconds(now - updated_).count() * per_second_, capacity_);
    updated_ = now;
  }

  double per_second_;
  double capacity_;
  double level_;
  Clock::time_point updated_;
};

}  // namespace cochat::policy
