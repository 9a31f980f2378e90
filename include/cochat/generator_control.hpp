#pragma once

#include <chrono>
#include <cochat/detail/generator_state.hpp>
#include <utility>

namespace cochat {

namespace detail {
struct GeneratorAccess;
}

/// What the body of an `async_generator` can ask of the machinery that runs it. It is valid in that
/// body, which gets it from `co_await this_generator`.
class GeneratorControl {
 public:
  /// Only the generator calls this.
  explicit GeneratorControl(detail::GeneratorState& state) noexcept : state_(&state) {}

  /// The body's executor. No handler on it runs at the same time as the body, or as another
  /// handler. Use it for work of your own that shares the body's variables.
  const boost::asio::any_io_executor& executor() const noexcept { return state_->executor(); }

  /// Sets the function to call at the moment that the generator is cancelled or destroyed, while
  /// the body's variables still live. Those are destroyed only once what the body awaits has ended,
  /// which may be later. The function replaces any earlier one, and must not throw.
  template <class Function>
  void on_cancel(Function function) const {
    state_->on_cancel(detail::UniqueCallback(std::move(function)));
  }

  /// Sets a deadline. From `deadline` on, whatever the body awaits gets a terminal cancellation,
  /// and the body goes on with that operation's error. It replaces any earlier deadline, and costs
  /// no timer operation if it is later. While the body rests at a `co_yield`, the deadline does not
  /// keep `io_context::run()` from returning.
  void expire_at(std::chrono::steady_clock::time_point deadline) const {
    state_->expire_at(deadline);
  }

 private:
  friend detail::GeneratorAccess;

  detail::GeneratorState* state_;
};

/// The type of `this_generator`.
struct this_generator_t {};

/// In the body of an `async_generator`, `co_await this_generator` gives its `GeneratorControl`.
inline constexpr this_generator_t this_generator;

}  // namespace cochat
