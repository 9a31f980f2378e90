#pragma once

#include <atomic>
#include <cstddef>
#include <string>

#include "base/memory.hpp"
#include "server/error_reply.hpp"

namespace cochat::server {

/// Bytes that the calls of all threads share. It refuses with an `Error` of kind `limit`.
class MemoryBudget final : public MemoryAccount {
 public:
  explicit MemoryBudget(std::size_t limit) noexcept : limit_(limit) {}

  void take(std::size_t bytes) override {
    std::size_t used = used_.load();
    do {
      if (bytes > limit_ - used) {
        throw overloaded("the call would pass the server's memory budget of " +
                         std::to_string(limit_) + " bytes");
      }
    } while (!used_.compare_exchange_weak(used, used + bytes));
  }
  void give_back(std::size_t bytes) noexcept override { used_ -= bytes; }

  std::size_t used() const noexcept { return used_; }

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace cochat::server
