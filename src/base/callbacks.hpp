#pragma once

#include <cochat/error.hpp>
#include <functional>
#include <utility>

#include "base/errors.hpp"
#include "base/footprint.hpp"
#include "base/memory.hpp"

namespace cochat::inline base {

/// Calls a user's function, if there is one. What it throws is no failure of the server.
template <class Callback, class Argument>
void call_back(const Callback& callback, const Argument& argument) {
  try {
    if (callback) callback(argument);
  } catch (...) {
    throw as_local(Error::from(std::current_exception()));
  }
}

/// Tells `CallOptions::on_buffer` what a call holds.
class BufferAccount final : public MemoryAccount {
 public:
  explicit BufferAccount(std::function<void(std::size_t)> on_buffer)
      : on_buffer_(std::move(on_buffer)) {}

  void take(std::size_t bytes) override {
    tell(held_ + bytes);
    held_ += bytes;
  }

  /// It tells nothing, since it also runs when the call is destroyed and the callback may be stale.
  void give_back(std::size_t bytes) noexcept override { held_ -= bytes; }

  /// Tells what was given back.
  void catch_up() {
    note_use(*this);
    tell(held_);
  }

 private:
  void tell(std::size_t bytes) {
    constexpr std::size_t negligible = 32768;
    if (bytes <= negligible) bytes = 0;
    if (bytes != told_) call_back(on_buffer_, bytes);
    told_ = bytes;
  }

  std::function<void(std::size_t)> on_buffer_;
  std::size_t held_ = 0;
  std::size_t told_ = 0;
};

}  // namespace cochat::inline base
