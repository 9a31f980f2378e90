#pragma once

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>
#include <cochat/detail/generator_state.hpp>
#include <cochat/error.hpp>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

namespace cochat::detail {

/// The operation that an Asio coroutine awaits until `state` has settled. It is a template
/// only so that files which pull nothing do not compile it.
template <class>
auto async_settle(GeneratorState& state, GeneratorState::OnCancel on_cancel) {
  namespace asio = boost::asio;
  const auto start = [&state, on_cancel](auto handler) {
    const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
    const asio::any_io_executor home = asio::get_associated_executor(handler);
    state.wait(UniqueCallback(std::move(handler)), home, slot, on_cancel);
  };
  return asio::async_initiate<const asio::deferred_t&, void()>(start, asio::deferred);
}

/// The caller holds the lock.
template <class T>
std::optional<T> take_item(GeneratorState& state) {
  void* item = state.take();
  if (item == nullptr) return std::nullopt;
  return std::optional<T>(std::in_place, std::move(*static_cast<T*>(item)));
}

template <class T>
boost::asio::awaitable<std::optional<T>> pull(std::shared_ptr<GeneratorState> state) {
  if (!state->is_bound()) state->bind(co_await boost::asio::this_coro::executor);
  for (bool has_waited = false;; has_waited = true) {
    if (const std::lock_guard lock(*state); has_waited || state->poll()) {
      void* const item = state->take();
      if (item == nullptr) co_return std::nullopt;
      co_return std::move(*static_cast<T*>(item));
    }
    co_await async_settle<T>(*state, GeneratorState::OnCancel::end_stream);
    note_frame(&state);
  }
}

boost::asio::awaitable<void> settle(std::shared_ptr<GeneratorState> state);

// The signatures with which a pull can complete.

template <class T>
using WithException = void(std::exception_ptr, std::optional<T>);
template <class T>
using WithCode = void(boost::system::error_code, std::optional<T>);
/// For a generator whose one item is the result of a call.
template <class T>
using WithResult = void(boost::system::error_code, T);
/// `redirect_error` takes only a leading code, and would let an exception through. It gets one,
/// and the token inside it sees `WithException` with no exception.
template <class T>
using WithBoth = void(boost::system::error_code, std::exception_ptr, std::optional<T>);

template <class Token>
inline constexpr bool redirects_error = false;
template <class Inner>
inline constexpr bool redirects_error<boost::asio::redirect_error_t<Inner>> = true;

/// The code of `failure`, or none if that is null. Keeps the whole `Error` in `error`, if given.
boost::system::error_code code_of(const std::exception_ptr& failure, std::optional<Error>* error);

template <class Signature, class T, class Handler>
void complete_pull(Handler& handler, std::exception_ptr failure, std::optional<T> item,
                   std::optional<Error>* error) {
  if constexpr (std::is_same_v<Signature, WithException<T>>) {
    std::move(handler)(std::move(failure), std::move(item));
  } else if constexpr (std::is_same_v<Signature, WithCode<T>>) {
    std::move(handler)(code_of(failure, error), std::move(item));
  } else if constexpr (std::is_same_v<Signature, WithBoth<T>>) {
    std::move(handler)(code_of(failure, error), std::exception_ptr(), std::move(item));
  } else {
    std::move(handler)(code_of(failure, error), std::move(item).value_or(T()));
  }
}

/// One pull for a completion handler. `co_spawn` would be shorter, but in Boost 1.81 cancelling it
/// before it has started throws out of `io_context::run()`.
template <class T, class Signature, class Handler>
class AsyncPull {
 public:
  AsyncPull(std::shared_ptr<GeneratorState> state, const boost::asio::any_io_executor& executor,
            std::optional<Error>* error, Handler handler)
      : state_(std::move(state)),
        executor_(executor),
        error_(error),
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
      const std::shared_ptr<GeneratorState> state = state_;
      const std::lock_guard lock(*state);
      if (!state->poll()) {
        const boost::asio::any_io_executor home = executor_;
        return state->wait(UniqueCallback(std::move(*this)), home, {},
                           GeneratorState::OnCancel::end_stream);
      }
      if (void* taken = state_->take()) item.emplace(std::move(*static_cast<T*>(taken)));
    } catch (...) {
      failure = std::current_exception();
    }
    state_.reset();
    boost::asio::dispatch(work_.get_executor(), [handler = std::move(handler_), error = error_,
                                                 failure, item = std::move(item)]() mutable {
      boost::asio::get_associated_cancellation_slot(handler).clear();
      complete_pull<Signature>(handler, std::move(failure), std::move(item), error);
    });
  }

 private:
  std::shared_ptr<GeneratorState> state_;
  boost::asio::any_io_executor executor_;
  std::optional<Error>* error_;
  boost::asio::executor_work_guard<
      boost::asio::associated_executor_t<Handler, boost::asio::any_io_executor>>
      work_;
  Handler handler_;
};

/// Starts an `AsyncPull`. Tokens with a timer of their own, such as `cancel_after`, ask it for its
/// executor.
template <class T, class Signature>
struct PullInitiation {
  using executor_type = boost::asio::any_io_executor;

  executor_type get_executor() const noexcept { return executor; }

  template <class Handler, class Source>
  void operator()(Handler handler, Source source) const {
    boost::asio::post(
        executor, AsyncPull<T, Signature, Handler>(source(), executor, error, std::move(handler)));
  }

  executor_type executor;
  std::optional<Error>* error;
};

/// Every operation that takes a completion token is this one. `source()` gives the state of the
/// generator to pull when the operation starts, which a deferred one may do more than once. `error`
/// may be null.
template <class T, class Signature, class Source, class Token>
auto initiate_pull(const boost::asio::any_io_executor& executor, Source source,
                   std::optional<Error>* error, Token&& token) {
  return boost::asio::async_initiate<Token, Signature>(
      PullInitiation<T, Signature>{executor, error}, token, std::move(source));
}

/// What `next()` returns. Asio's coroutines see the base class; a stage takes the state and pulls
/// directly, which is ten times faster than running the awaitable.
template <class T>
class [[nodiscard]] Pull : public boost::asio::awaitable<std::optional<T>> {
 public:
  explicit Pull(const std::shared_ptr<GeneratorState>& state)
      : boost::asio::awaitable<std::optional<T>>(pull<T>(state)), state_(state.get()) {}

  GeneratorState& state() const noexcept { return *state_; }

 private:
  GeneratorState* state_;  // The awaitable's frame keeps it alive.
};

}  // namespace cochat::detail
