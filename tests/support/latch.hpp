#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace cochat::test {

/// As `std::latch`, which in MinGW's GCC 12 can miss its wake-up.
class Latch {
 public:
  explicit Latch(std::ptrdiff_t count) : count_(count) {}

  void count_down() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) opened_.notify_all();
  }
  void wait() const {
    std::unique_lock lock(mutex_);
    opened_.wait(lock, [this] { return count_ <= 0; });
  }
  void arrive_and_wait() {
    count_down();
    wait();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable opened_;
  std::ptrdiff_t count_;
};

}  // namespace cochat::test
