#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/namespaces.hpp"

namespace cochat::inline base {

using Clock = std::chrono::steady_clock;

/// The deadline of what has none.
inline constexpr Clock::time_point end_of_time = Clock::time_point::max();

/// `start + span`, or the end of time for a span that might overflow, as `Timeouts::never` would.
inline Clock::time_point after(Clock::time_point start, std::chrono::milliseconds span) noexcept {
  return span > std::chrono::years(100) ? end_of_time : start + span;
}

/// Reads a time as HTTP or RFC 3339 writes it. Without an offset it is in UTC.
std::optional<std::chrono::sys_seconds> parse_date(std::string_view text);

/// A time as RFC 3339 writes it, moved into the years 1970 to 9999.
std::string format_date(std::chrono::sys_seconds time);

}  // namespace cochat::inline base
