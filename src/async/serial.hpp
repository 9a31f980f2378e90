#pragma once

#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/namespaces.hpp"

namespace cochat::async {

/// The lock that keeps a call's own concurrency, such as timers, stop tokens and tasks, from
/// running at the same time as the call. Unlike a strand it can be entered at once, as a pull and a
/// destructor must. Its holder may take it again.
class Serial {
 public:
  /// The handlers that it guards run on `below`.
  explicit Serial(asio::any_io_executor below) : below_(std::move(below)) {}

  const asio::any_io_executor& below() const noexcept { return below_; }

  void lock() {
    const std::thread::id self = std::this_thread::get_id();
    if (holder_.load(std::memory_order_relaxed) != self) {
      mutex_.lock();
      holder_.store(self, std::memory_order_relaxed);
    }
    ++depth_;
  }

  void unlock() noexcept {
    if (--depth_ > 0) return;
    holder_.store(std::thread::id(), std::memory_order_relaxed);
    mutex_.unlock();
  }

  /// Gives the lock up for as long as it lives, however often this thread has taken it.
  class Leave {
   public:
    explicit Leave(Serial& serial) : serial_(&serial), depth_(std::exchange(serial.depth_, 1)) {
      serial.unlock();
    }
    Leave(const Leave&) = delete;
    Leave& operator=(const Leave&) = delete;
    ~Leave() {
      serial_->lock();
      serial_->depth_ = depth_;
    }

   private:
    Serial* serial_;
    unsigned depth_;
  };

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
  unsigned depth_ = 0;
  asio::any_io_executor below_;
};

/// An executor that runs one handler at a time, and its lock. That is null for a strand.
struct SerialContext {
  asio::any_io_executor executor;
  std::shared_ptr<Serial> lock;
};

/// `executor` with a new lock around each of its handlers.
SerialContext with_new_lock(const asio::any_io_executor& executor);

/// The same, unless it is a strand or has a lock already.
SerialContext serialised(const asio::any_io_executor& executor);

}  // namespace cochat::async
