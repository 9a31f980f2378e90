#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace cochat::detail {

/// A move-only `void()` function that keeps a small handler off the heap. Asio's
/// `any_completion_handler` would serve, but its move assignment never returns in Boost 1.81.
class UniqueCallback {
 public:
  UniqueCallback() = default;

  template <class Function>
    requires(!std::is_same_v<Function, UniqueCallback>)
  explicit UniqueCallback(Function function) {
    if constexpr (sizeof(Function) <= capacity && alignof(Function) <= alignof(void*)) {
      store(std::move(function));
    } else {
      store([boxed = std::make_unique<Function>(std::move(function))] { std::move (*boxed)(); });
    }
  }

  UniqueCallback(UniqueCallback&& other) noexcept { take(other); }
  UniqueCallback& operator=(UniqueCallback&& other) noexcept {
    const UniqueCallback old(std::move(*this));
    take(other);
    return *this;
  }
  ~UniqueCallback() {
    if (act_ != nullptr) act_(Action::destroy, storage_.data(), nullptr);
  }

  explicit operator bool() const noexcept { return act_ != nullptr; }
  /// Calls the function. It is gone first, so the call may store another one here.
  void operator()() { std::exchange(act_, nullptr)(Action::call, storage_.data(), nullptr); }

  /// The function's first word, which for a handler is the address of its state. It is only a hint.
  const void* first_word() const noexcept {
    const void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), storage_.data(), sizeof word);
    return word;
  }

 private:
  enum class Action { call, move, destroy };
  static constexpr std::size_t capacity = 4 * sizeof(void*);

  template <class Function>
  void store(Function function) {
    new (storage_.data()) Function(std::move(function));
    act_ = [](Action action, void* from, void* to) {
      auto* stored = std::launder(static_cast<Function*>(from));
      Function taken(std::move(*stored));
      std::destroy_at(stored);
      if (action == Action::call) {
        std::move(taken)();
      } else if (action == Action::move) {
        new (to) Function(std::move(taken));
      }
    };
  }

  void take(UniqueCallback& other) noexcept {
    act_ = std::exchange(other.act_, nullptr);
    if (act_ != nullptr) act_(Action::move, other.storage_.data(), storage_.data());
  }

  void (*act_)(Action, void*, void*) = nullptr;
  alignas(void*) std::array<std::byte, capacity> storage_{};
};

}  // namespace cochat::detail
