#pragma once

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/this_coro.hpp>
#include <cochat/detail/generator_state.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace cochat::detail {

/// The operation that an Asio coroutine awaits until `state` has settled. It is a template
/// only so that files which pull nothing do not compile it.
template <class>
auto async_settle(GeneratorState& state, GeneratorState::OnCancel on_cancel) {
  namespace asio = boost::asio;
  const auto start = [&state, on_cancel](auto handler) {
    const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
    if (asio::get_associated_executor(handler) == state.executor()) {
      state.wait(UniqueCallback(std::move(handler)), slot, on_cancel);
    } else {
      auto go_home = [away = std::move(handler)]() mutable { asio::dispatch(std::move(away)); };
      state.wait(UniqueCallback(std::move(go_home)), slot, on_cancel);
    }
  };
  return asio::async_initiate<const asio::deferred_t&, void()>(start, asio::deferred);
}

template <class T>
std::optional<T> take_item(GeneratorState& state) {
  void* item = state.take();
  if (item == nullptr) return std::nullopt;
  return std::optional<T>(std::in_place, std::move(*static_cast<T*>(item)));
}

template <class T>
boost::asio::awaitable<std::optional<T>> pull(std::shared_ptr<GeneratorState> state) {
  if (!state->is_bound()) state->bind(co_await boost::asio::this_coro::executor);
  if (!state->poll()) co_await async_settle<T>(*state, GeneratorState::OnCancel::end_stream);
  co_return take_item<T>(*state);
}

boost::asio::awaitable<void> settle(std::shared_ptr<GeneratorState> state);

/// One `async_next()`. `co_spawn` would be shorter, but in Boost 1.81 cancelling it before it has
/// started throws out of `io_context::run()`.
template <class T, class Handler>
class AsyncPull {
 public:
  AsyncPull(std::shared_ptr<GeneratorState> state, const boost::asio::any_io_executor& executor,
            Handler handler)
      : state_(std::move(state)),
        executor_(executor),
        work_(boost::asio::get_associated_executor(handler, executor)),
        handler_(std::move(handler)) {
    auto slot = boost::asio::get_associated_cancellation_slot(handler_);
    if (slot.is_connected()) state_->cancel_from(slot, executor);
  }

  /// Runs on the executor: first to start the pull, and again if that had to wait.
  void operator()() {
    std::exception_ptr failure;
    std::optional<T> item;
    try {
      if (!state_->is_bound()) state_->bind(executor_);
      if (!state_->poll()) {
        GeneratorState& state = *state_;
        return state.wait(UniqueCallback(std::move(*this)), {},
                          GeneratorState::OnCancel::end_stream);
      }
      if (void* taken = state_->take()) item.emplace(std::move(*static_cast<T*>(taken)));
    } catch (...) {
      failure = std::current_exception();
    }
    state_.reset();
    boost::asio::dispatch(work_.get_executor(), [handler = std::move(handler_), failure,
                                                 item = std::move(item)]() mutable {
      boost::asio::get_associated_cancellation_slot(handler).clear();
      std::move(handler)(std::move(failure), std::move(item));
    });
  }

 private:
  std::shared_ptr<GeneratorState> state_;
  boost::asio::any_io_executor executor_;
  boost::asio::executor_work_guard<
      boost::asio::associated_executor_t<Handler, boost::asio::any_io_executor>>
      work_;
  Handler handler_;
};

/// What `next()` returns. Asio's coroutines see the base class; a stage takes the state and pulls
/// directly, which is ten times faster than running the awaitable.
template <class T>
class Pull : public boost::asio::awaitable<std::optional<T>> {
 public:
  explicit Pull(const std::shared_ptr<GeneratorState>& state)
      : boost::asio::awaitable<std::optional<T>>(pull<T>(state)), state_(state.get()) {}

  GeneratorState& state() const noexcept { return *state_; }

 private:
  GeneratorState* state_;  // The awaitable's frame keeps it alive.
};

}  // namespace cochat::detail
