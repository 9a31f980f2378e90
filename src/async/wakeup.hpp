#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>
#include <chrono>
#include <memory>
#include <mutex>
#include <utility>

#include "base/time.hpp"

namespace cochat::async {

/// Lets any thread wake one waiting coroutine. Make it with `std::make_shared`, for the context of
/// that coroutine. A notification that comes before the wait is not lost.
class Wakeup : public std::enable_shared_from_this<Wakeup> {
 public:
  explicit Wakeup(const asio::any_io_executor& executor) : timer_(executor) {}

  void notify() {
    const std::lock_guard lock(mutex_);
    is_notified_ = true;
    timer_.cancel();
  }

  /// Takes a notification, or returns false at `deadline`. Throws `operation_aborted` if cancelled.
  asio::awaitable<bool> wait(Clock::time_point deadline = end_of_time) {
    const auto start = [this, deadline](auto handler) {
      const auto self = shared_from_this();  // Another thread may resume the coroutine at once.
      const std::lock_guard lock(mutex_);
      timer_.expires_at(is_notified_ ? Clock::time_point() : deadline);
      timer_.async_wait(std::move(handler));
    };
    boost::system::error_code woken;
    auto token = asio::redirect_error(asio::use_awaitable, woken);
    co_await asio::async_initiate<decltype(token), void(boost::system::error_code)>(start, token);
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    if (state.cancelled() != asio::cancellation_type::none) {
      throw boost::system::system_error(asio::error::operation_aborted);
    }
    const std::lock_guard lock(mutex_);
    co_return std::exchange(is_notified_, false);
  }

 private:
  std::mutex mutex_;
  asio::steady_timer timer_;
  bool is_notified_ = false;
};

}  // namespace cochat::async
