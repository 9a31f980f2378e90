#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace cochat::server {

/// Bytes that the calls of all threads share.
struct MemoryBudget {
  explicit MemoryBudget(std::size_t limit) noexcept : limit(limit) {}

  const std::size_t limit;
  std::atomic<std::size_t> used = 0;
};

/// A part of a budget, given back on destruction. Without a budget, any size is granted.
class Reservation {
 public:
  explicit Reservation(std::shared_ptr<MemoryBudget> budget) noexcept
      : budget_(std::move(budget)) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

  /// Throws an `Error` of kind `limit`, and keeps its size, if the budget has too little left.
  void resize(std::size_t bytes);
  void release() noexcept;

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::size_t size_ = 0;
};

}  // namespace cochat::server
