#pragma once

#include <chrono>

namespace cochat::server {

using Clock = std::chrono::steady_clock;

/// `start + time`, or the end of time where that would overflow, as `Timeouts::never` does.
inline Clock::time_point deadline_after(Clock::time_point start, std::chrono::milliseconds time) {
  const auto left = std::chrono::floor<std::chrono::milliseconds>(Clock::time_point::max() - start);
  return time >= left ? Clock::time_point::max() : start + time;
}

}  // namespace cochat::server
