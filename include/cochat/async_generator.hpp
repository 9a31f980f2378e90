#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <cochat/detail/generator_promise.hpp>
#include <cochat/detail/generator_pull.hpp>
#include <cochat/detail/generator_state.hpp>
#include <iterator>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

namespace cochat {

namespace detail {
struct GeneratorAccess;
}

/// A lazy sequence of any movable `T`, made by a coroutine that uses `co_yield`.
///
/// The body may `co_await` an Asio operation (given `asio::deferred`), an `asio::awaitable`,
/// `asio::this_coro::executor` and another generator's `next()`. It runs only while a pull waits
/// for it, on the executor of the first pull. Pull, cancel and destroy a generator on that one
/// strand, one pull at a time, and destroy it before its `io_context`.
///
/// A cancelled body is destroyed, not resumed: clean up in destructors, not in `catch` blocks.
template <class T>
class [[nodiscard]] async_generator {
 public:
  using value_type = T;
  using promise_type = detail::GeneratorPromise<async_generator, T>;
  class iterator;

  async_generator(async_generator&&) noexcept = default;
  /// Cancels the sequence that this generator held.
  async_generator& operator=(async_generator&& other) noexcept {
    async_generator old(std::move(other));
    state_.swap(old.state_);
    return *this;
  }
  /// Cancels the sequence.
  ~async_generator() { cancel(); }

  /// An `asio::awaitable<std::optional<T>>`: the next item, or none at the end. It throws what
  /// the body threw, and so does every later pull. Terminal cancellation is `cancel()`, so do not
  /// race it against a timer: race `ready()`.
  detail::Pull<T> next() { return detail::Pull<T>(state()); }

  /// `next()` on `executor` for any completion token, with the signature
  /// `void(std::exception_ptr, std::optional<T>)`. It may be called from any thread.
  template <class Token>
  auto async_next(const boost::asio::any_io_executor& executor, Token&& token) {
    auto start = [state = state(), executor]<class Handler>(Handler handler) {
      boost::asio::post(executor,
                        detail::AsyncPull<T, Handler>(state, executor, std::move(handler)));
    };
    return boost::asio::async_initiate<Token, void(std::exception_ptr, std::optional<T>)>(
        std::move(start), token);
  }

  /// Waits until `next()` can complete at once, with an item, the end or an error. It consumes
  /// nothing, and cancelling it ends only the wait.
  boost::asio::awaitable<void> ready() { return detail::settle(state()); }

  /// Ends the sequence, unless it has ended, and whatever the body awaits. A pending pull, once
  /// the body is gone, and all later ones throw an `Error` of kind `cancelled`.
  void cancel() noexcept {
    if (state_) state_->cancel();
  }

  /// Makes a stop request on `token`, from any thread, a `cancel()`.
  void cancel_on(std::stop_token token) { state()->cancel_on(std::move(token)); }

  /// Pulls the first item, for `for co_await` on compilers that have it.
  boost::asio::awaitable<iterator> begin() {
    iterator first(*this);
    co_await ++first;
    co_return first;
  }
  /// What an iterator equals after the last item.
  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  friend promise_type;
  friend detail::GeneratorAccess;

  explicit async_generator(std::shared_ptr<detail::GeneratorState> state) noexcept
      : state_(std::move(state)) {}

  const std::shared_ptr<detail::GeneratorState>& state() const {
    if (!state_) detail::throw_moved_from();
    return state_;
  }

  std::shared_ptr<detail::GeneratorState> state_;
};

/// Holds the current item. It is valid until its generator is moved or destroyed.
template <class T>
class async_generator<T>::iterator {
 public:
  /// Pulls the next item.
  boost::asio::awaitable<void> operator++() {
    item_.reset();
    if (std::optional<T> item = co_await generator_->next()) item_.emplace(std::move(*item));
  }
  /// The current item, which may be moved from.
  T& operator*() { return item_.value(); }
  /// The current item's members.
  T* operator->() { return std::addressof(**this); }
  /// Whether the sequence has ended.
  bool operator==(std::default_sentinel_t) const noexcept { return !item_; }

 private:
  friend async_generator;
  explicit iterator(async_generator& generator) noexcept : generator_(&generator) {}

  async_generator* generator_;
  std::optional<T> item_;
};

struct detail::GeneratorAccess {
  template <class T>
  static GeneratorState& state(async_generator<T>& generator) {
    return *generator.state();
  }
};

}  // namespace cochat

/// A range-based `for` over a generator, inside a coroutine: the portable `for co_await`.
/// `break` leaves a named generator ready to go on, and destroys a temporary one. `declaration`
/// cannot hold a comma.
#define COCHAT_FOR_CO_AWAIT(declaration, ...) \
  COCHAT_DETAIL_FOR(__COUNTER__, declaration, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define COCHAT_DETAIL_FOR(id, declaration, ...) COCHAT_DETAIL_LOOP(id, declaration, __VA_ARGS__)
// A `while`, since GCC 16 rejects `co_await` in the declaration that is the condition of a `for`.
#define COCHAT_DETAIL_LOOP(id, declaration, ...)                          \
  if (auto&& cochat_generator_##id = (__VA_ARGS__); false) {              \
  } else                                                                  \
    while (auto cochat_item_##id = co_await cochat_generator_##id.next()) \
      if (declaration = ::std::move(*cochat_item_##id); false) {          \
      } else
// NOLINTEND(bugprone-macro-parentheses)
