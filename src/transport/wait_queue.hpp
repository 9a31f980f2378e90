#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "async/wakeup.hpp"
#include "base/time.hpp"

namespace cochat::transport {

/// Coroutines that wait for a `Grant`, first come first served. Its owner's mutex guards it.
template <class Grant>
class WaitQueue {
 public:
  /// One that is cancelled just as its turn comes destroys its grant, outside the mutex.
  class Waiter {
   public:
    /// Joins `queue`, and then releases `lock`.
    Waiter(WaitQueue& queue, std::unique_lock<std::mutex>& lock,
           const boost::asio::any_io_executor& executor)
        : queue_(&queue),
          mutex_(lock.mutex()),
          wakeup_(std::make_shared<async::Wakeup>(executor)),
          turn_(queue.waiters_.insert(queue.waiters_.end(), this)) {
      lock.unlock();
    }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() { leave(); }

    boost::asio::awaitable<bool> wait(Clock::time_point deadline = end_of_time) {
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
    std::shared_ptr<async::Wakeup> wakeup_;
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

}  // namespace cochat::transport
