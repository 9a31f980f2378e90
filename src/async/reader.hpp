#pragma once

#include <cochat/async_generator.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace cochat::async {

/// Pulls a generator from handlers, with no coroutine in between.
template <class T>
class Reader {
 public:
  /// Use it on `executor`, which runs one handler at a time. So does the generator, unless it has
  /// been pulled before.
  Reader(async_generator<T> source, const boost::asio::any_io_executor& executor)
      : source_(std::move(source)),
        state_(&detail::GeneratorAccess::state(source_)),
        executor_(executor) {
    if (!state_->is_bound()) state_->bind(executor);
  }

  /// Runs the generator as far as it goes without waiting. Returns whether `take()` may follow.
  bool poll() {
    const std::lock_guard lock(*state_);
    return state_->poll();
  }

  /// Calls `then` once `take()` may follow, and never from inside this call.
  template <class Function>
  void wait(Function then) {
    state_->wait(detail::UniqueCallback(std::move(then)), executor_, {},
                 detail::GeneratorState::OnCancel::end_stream);
  }

  /// The item, or none at the end. Throws the generator's error.
  std::optional<T> take() {
    const std::lock_guard lock(*state_);
    return detail::take_item<T>(*state_);
  }

  void cancel() noexcept { source_.cancel(); }

 private:
  async_generator<T> source_;
  detail::GeneratorState* state_;
  boost::asio::any_io_executor executor_;
};

/// Holds `owner` for as long as the body of `generator` exists, which may be longer than it does.
template <class T>
void keep_alive(async_generator<T>& generator, std::shared_ptr<const void> owner) {
  detail::GeneratorAccess::state(generator).keep_alive(std::move(owner));
}

/// `GeneratorControl::on_cancel()` from outside. It also covers a first pull that is cancelled
/// before the body has begun, but not a generator that is never pulled.
template <class T, class Function>
void on_cancel(async_generator<T>& generator, Function function) {
  detail::GeneratorState& state = detail::GeneratorAccess::state(generator);
  state.on_cancel(detail::UniqueCallback([&state, function = std::move(function)] {
    if (state.is_bound()) function();
  }));
}

}  // namespace cochat::async
