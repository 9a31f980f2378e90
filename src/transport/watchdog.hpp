#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>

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
  struct Timer;

 public:
  /// Where a watchdog leaves its timer running for the next on the same executor, which then
  /// starts none: calls in a row cost no timer operation either. Thread-safe.
  class Spare {
    friend Watchdog;
    std::mutex mutex_;
    std::shared_ptr<Timer> timer_;
  };

  Watchdog(const boost::asio::any_io_executor& executor, std::function<void()> on_expiry,
           std::shared_ptr<Spare> spare = nullptr);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void expire_at(Clock::time_point deadline) {
    deadline_ = deadline;
    if (deadline < armed_for_) arm();
  }

 private:
  void arm();
  void fired();

  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point armed_for_ = Clock::time_point::max();
  std::function<void()> on_expiry_;
  std::shared_ptr<Timer> timer_;
  std::shared_ptr<Spare> spare_;
};

}  // namespace cochat::transport
