#pragma once

#include <cochat/error.hpp>
#include <cstddef>
#include <memory>
#include <utility>

#include "base/memory.hpp"

namespace cochat::transport {

/// The charge for buffers that only make a response faster, so that a refusal fails no call.
class SpareMemory {
 public:
  /// With no account, all is granted.
  explicit SpareMemory(std::shared_ptr<MemoryAccount> account) : held_(std::move(account)) {}

  bool is_counted() const noexcept { return held_.account() != nullptr; }

  /// Whether it now holds `bytes`. After one refusal it asks for no more.
  bool resize(std::size_t bytes) {
    if (was_refused_ && bytes > held_.size()) return false;
    try {
      held_.resize(bytes);
      return true;
    } catch (const Error&) {
      was_refused_ = true;
      return false;
    }
  }

 private:
  Reservation held_;
  bool was_refused_ = false;
};

}  // namespace cochat::transport
