#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <chrono>
#include <functional>
#include <memory>

namespace cochat::transport {

using Clock = std::chrono::steady_clock;

/// `start + span`, or the end of time if that would overflow.
inline Clock::time_point after(Clock::time_point start, std::chrono::milliseconds span) noexcept {
  constexpr auto century = std::chrono::hours(24 * 365 * 100);
  return span > century ? Clock::time_point::max() : start + span;
}

/// Calls a function when a deadline passes. Moving the deadline later only stores it, and the
/// timer catches up when it fires, so a stream's reads cost no timer operation. It does not keep
/// `io_context::run()` from returning. Use it on its executor.
class Watchdog {
 public:
  Watchdog(const boost::asio::any_io_executor& executor, std::function<void()> on_expiry);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  void expire_at(Clock::time_point deadline) {
    deadline_ = deadline;
    if (deadline < armed_for_) arm();
  }

 private:
  struct Timer;
  void arm();
  void fired();

  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point armed_for_ = Clock::time_point::max();
  std::function<void()> on_expiry_;
  std::shared_ptr<Timer> timer_;
};

}  // namespace cochat::transport
