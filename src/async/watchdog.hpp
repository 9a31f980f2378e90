#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <memory>

#include "base/time.hpp"

namespace cochat::async {

/// Calls a function when a deadline passes, and never after its own destruction. Moving the
/// deadline later only stores it, and the timer catches up when it fires, so a stream's reads cost
/// no timer operation. Use it on its executor.
class Watchdog {
 public:
  /// It does not run yet.
  Watchdog(const asio::any_io_executor& executor, std::function<void()> on_expiry)
      : on_expiry_(std::move(on_expiry)), timer_(executor) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  /// An earlier deadline counts from the next `start()`.
  void expire_at(Clock::time_point deadline) noexcept { deadline_ = deadline; }

  /// Makes it run, until the deadline has passed or `stop()`. Meanwhile it counts as work.
  void start() {
    if (deadline_ < armed_for_) arm();
  }

  void stop() {
    if (std::exchange(armed_for_, end_of_time) != end_of_time) timer_.cancel();
  }

 private:
  void arm() {
    if (!self_) self_ = std::make_shared<Watchdog*>(this);
    armed_for_ = deadline_;
    timer_.expires_at(deadline_);
    timer_.async_wait(
        [weak = std::weak_ptr(self_), time = armed_for_](boost::system::error_code error) {
          const auto self = weak.lock();
          if (self && !error && (*self)->armed_for_ == time) (*self)->fired();
        });
  }

  void fired() {
    armed_for_ = end_of_time;
    Clock::now() >= deadline_ ? on_expiry_() : start();
  }

  Clock::time_point deadline_ = end_of_time;
  Clock::time_point armed_for_ = end_of_time;
  std::function<void()> on_expiry_;
  std::shared_ptr<Watchdog*> self_;  // Tells a handler whether this is still there.
  asio::steady_timer timer_;
};

}  // namespace cochat::async
