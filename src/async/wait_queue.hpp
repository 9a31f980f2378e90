#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/this_coro.hpp>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>

#include "async/wakeup.hpp"
#include "base/time.hpp"

namespace cochat::async {

/// Coroutines that wait for a `Grant`, first come first served. Its owner's mutex guards it.
template <class Grant>
class WaitQueue {
 public:
  /// One that is cancelled just as its turn comes destroys its grant, outside the mutex.
  class Waiter {
   public:
    /// Joins `queue`, and then releases `lock`.
    Waiter(WaitQueue& queue, std::unique_lock<std::mutex>& lock,
           const asio::any_io_executor& executor)
        : queue_(&queue),
          mutex_(lock.mutex()),
          wakeup_(std::make_shared<Wakeup>(executor)),
          turn_(queue.waiters_.insert(queue.waiters_.end(), this)) {
      lock.unlock();
    }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() { leave(); }

    asio::awaitable<bool> wait(Clock::time_point deadline = end_of_time) {
      return wakeup_->wait(deadline);
    }

    /// It needs the mutex.
    bool is_queued() const noexcept { return turn_.has_value(); }

    /// Leaves the queue, with the grant if its turn has come.
    std::optional<Grant> leave() {
      const std::lock_guard lock(*mutex_);
      if (turn_) queue_->waiters_.erase(*turn_);
      turn_.reset();
      return std::move(grant_);
    }

   private:
    friend WaitQueue;
    WaitQueue* queue_;
    std::mutex* mutex_;
    std::shared_ptr<Wakeup> wakeup_;
    std::optional<typename std::list<Waiter*>::iterator> turn_;
    std::optional<Grant> grant_;
  };

  bool empty() const noexcept { return waiters_.empty(); }
  std::size_t size() const noexcept { return waiters_.size(); }

  /// Takes the first out of the queue, which must have one, and wakes it.
  void call_next(Grant grant) {
    Waiter& waiter = *waiters_.front();
    waiters_.pop_front();
    waiter.turn_.reset();
    waiter.grant_.emplace(std::move(grant));
    waiter.wakeup_->notify();
  }

 private:
  std::list<Waiter*> waiters_;
};

/// Bounds how many coroutines do something at once. Make it with `std::make_shared`. Thread-safe.
class Semaphore : public std::enable_shared_from_this<Semaphore> {
  struct Release {
    void operator()(Semaphore* semaphore) const noexcept { semaphore->release(); }
    std::shared_ptr<Semaphore> owner;
  };

 public:
  /// Destroying it lets the next one in.
  using Permit = std::unique_ptr<Semaphore, Release>;

  explicit Semaphore(std::size_t permits) : free_(permits) {}

  /// First come, first served. Null if `deadline` passes first.
  asio::awaitable<Permit> acquire(Clock::time_point deadline = end_of_time) {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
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

 private:
  Permit make_permit() { return {this, Release{shared_from_this()}}; }

  void release() noexcept {
    const std::lock_guard lock(mutex_);
    if (waiting_.empty()) {
      ++free_;
    } else {
      waiting_.call_next(make_permit());
    }
  }

  std::mutex mutex_;
  std::size_t free_;
  WaitQueue<Permit> waiting_;
};

/// Holds coroutines back until it is opened, and none after that. It must outlive their waits.
/// Thread-safe.
class Latch {
 public:
  asio::awaitable<void> wait() {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    std::unique_lock lock(mutex_);
    if (is_open_) co_return;
    WaitQueue<std::monostate>::Waiter waiter(waiting_, lock, executor);
    co_await waiter.wait();
  }

  void open() {
    const std::lock_guard lock(mutex_);
    is_open_ = true;
    while (!waiting_.empty()) waiting_.call_next({});
  }

 private:
  std::mutex mutex_;
  bool is_open_ = false;
  WaitQueue<std::monostate> waiting_;
};

}  // namespace cochat::async
