#include "async/wait_queue.hpp"

#include <boost/asio/this_coro.hpp>

namespace cochat::async {

boost::asio::awaitable<Semaphore::Permit> Semaphore::acquire(Clock::time_point deadline) {
  const boost::asio::any_io_executor executor = co_await boost::asio::this_coro::executor;
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    lock.unlock();
    co_return make_permit();
  }
  WaitQueue<Permit>::Waiter waiter(waiting_, lock, executor);
  co_await waiter.wait(deadline);
  co_return waiter.leave().value_or(nullptr);
}

void Semaphore::release() noexcept {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) {
    ++free_;
  } else {
    waiting_.call_next(make_permit());
  }
}

boost::asio::awaitable<void> Latch::wait() {
  const boost::asio::any_io_executor executor = co_await boost::asio::this_coro::executor;
  std::unique_lock lock(mutex_);
  if (is_open_) co_return;
  WaitQueue<std::monostate>::Waiter waiter(waiting_, lock, executor);
  co_await waiter.wait();
}

void Latch::open() {
  const std::lock_guard lock(mutex_);
  is_open_ = true;
  while (!waiting_.empty()) waiting_.call_next({});
}

}  // namespace cochat::async
