#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <cochat/detail/generator_promise.hpp>
#include <cochat/detail/generator_pull.hpp>
#include <cochat/detail/generator_state.hpp>
#include <cochat/error.hpp>
#include <cochat/generator_control.hpp>
#include <iterator>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace cochat {

/// A lazy sequence of any movable `T`, made by a coroutine that uses `co_yield`.
///
/// The coroutine's code is called the body, and asking for an item is a pull. The body may
/// `co_await` an Asio operation (given `asio::deferred`), an `asio::awaitable`,
/// `asio::this_coro::executor`, `this_generator` and another generator's `next()`. It runs only
/// while a pull waits for it, on the executor of the first pull. It needs no strand, because the
/// handlers of what it awaits, of its deadline and of its stop tokens never run at the same time as
/// the body. Like a socket, a generator takes one pull at a time, is used by one thread at a time,
/// and is destroyed before its `io_context`.
///
/// A cancelled body is destroyed, not resumed: clean up in destructors, not in `catch` blocks.
/// Generators that are its parameters or variables are cancelled in the same moment. However a body
/// ends, a pull gives the end or the error only once the generators that ended with it have
/// stopped.
template <class T>
class [[nodiscard]] async_generator {
 public:
  /// The type of the items.
  using value_type = T;
  /// Lets a coroutine return this type. Only the compiler uses it.
  using promise_type = detail::GeneratorPromise<async_generator, T>;
  class iterator;

  /// Takes over the sequence of `other`. A later pull on `other` throws `std::logic_error`.
  async_generator(async_generator&& other) noexcept : async_generator(std::move(other.state_)) {}
  /// Cancels the sequence that this generator held, and takes over that of `other`.
  async_generator& operator=(async_generator&& other) noexcept {
    async_generator old(std::move(other));
    state_.swap(old.state_);
    if (state_) state_->set_handle(this);
    return *this;
  }
  /// Cancels the sequence.
  ~async_generator() { cancel(); }

  /// Pulls the next item, or gives none at the end. The result is an
  /// `asio::awaitable<std::optional<T>>`. It throws what the body threw, and so does every later
  /// pull.
  /// @executor The body runs on the executor of the first pull. The awaiting coroutine resumes on
  /// its own executor.
  /// @cancellation Terminal cancellation cancels the whole sequence, as `cancel()` does. So race
  /// `ready()` against a timer, and not this. Partial and total cancellation are ignored.
  [[nodiscard]] detail::Pull<T> next() { return detail::Pull<T>(state()); }

  /// Pulls without throwing, for any completion token. The signature is
  /// `void(boost::system::error_code, std::optional<T>)`. The code is that of `Error::from()`, so
  /// it compares equal to the `ErrorKind`. With neither a code nor an item, the sequence has ended.
  /// Cancelling the pull cancels the whole sequence, as `cancel()` does.
  /// @runs_with_token
  template <class Token>
  auto async_pull(const boost::asio::any_io_executor& executor, Token&& token) {
    return initiate<detail::WithCode<T>>(executor, nullptr, std::forward<Token>(token));
  }

  /// Pulls as the other overload does, and also gives the `Error`. Just before the handler runs,
  /// `error` is set to the whole failure, or is reset after a success.
  /// @runs_with_token
  template <class Token>
  auto async_pull(const boost::asio::any_io_executor& executor, std::optional<Error>& error,
                  Token&& token) {
    return initiate<detail::WithCode<T>>(executor, &error, std::forward<Token>(token));
  }

  /// Pulls as `async_pull()` does, but with the signature
  /// `void(std::exception_ptr, std::optional<T>)`, which keeps the type of what the body threw. If
  /// the token is `asio::redirect_error`, that gets the code, and the exception is null.
  /// @runs_with_token
  template <class Token>
  auto async_next(const boost::asio::any_io_executor& executor, Token&& token) {
    using Signature = std::conditional_t<detail::redirects_error<std::decay_t<Token>>,
                                         detail::WithBoth<T>, detail::WithException<T>>;
    return initiate<Signature>(executor, nullptr, std::forward<Token>(token));
  }

  /// Waits until `next()` can complete at once, with an item, the end or an error. It consumes
  /// nothing.
  /// @executor The body runs on the executor of the first pull. The awaiting coroutine resumes on
  /// its own executor.
  /// @cancellation A cancellation of any type ends only this wait, and the sequence goes on.
  [[nodiscard]] boost::asio::awaitable<void> ready() { return detail::settle(state()); }

  /// Ends the sequence and cancels whatever the body awaits. It does nothing if the sequence has
  /// ended. A pending pull throws an `Error` of kind `cancelled` once the body is gone, and so does
  /// every later pull.
  void cancel() noexcept {
    if (state_) state_->cancel();
  }

  /// Cancels the sequence when a stop is requested on `token`, from any thread.
  void cancel_on(std::stop_token token) { state()->cancel_on(std::move(token)); }

  /// Pulls the first item, for `for co_await` on compilers that have it.
  /// @executor The body runs on the executor of the first pull. The awaiting coroutine resumes on
  /// its own executor.
  /// @cancellation Terminal cancellation cancels the whole sequence, as `cancel()` does.
  boost::asio::awaitable<iterator> begin() {
    iterator first(*this);
    co_await ++first;
    co_return first;
  }
  /// What an iterator equals after the last item.
  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  template <class, class>
  friend class detail::GeneratorPromise;
  friend detail::GeneratorAccess;

  explicit async_generator(std::shared_ptr<detail::GeneratorState> state) noexcept
      : state_(std::move(state)) {
    if (state_) state_->set_handle(this);
  }

  const std::shared_ptr<detail::GeneratorState>& state() const {
    if (!state_) detail::throw_moved_from();
    return state_;
  }

  template <class Signature, class Token>
  auto initiate(const boost::asio::any_io_executor& executor, std::optional<Error>* error,
                Token&& token) {
    return detail::initiate_pull<T, Signature>(
        executor, [own = state()] { return own; }, error, std::forward<Token>(token));
  }

  std::shared_ptr<detail::GeneratorState> state_;
};

/// The iterator of `for co_await`, which holds the current item. It is valid until its generator is
/// moved or destroyed.
template <class T>
class async_generator<T>::iterator {
 public:
  /// Pulls the next item.
  /// @executor The body runs on the executor of the first pull. The awaiting coroutine resumes on
  /// its own executor.
  /// @cancellation Terminal cancellation cancels the whole sequence, as `cancel()` does.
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

namespace detail {

/// The only way into a generator from outside, for the adaptors, `ReadyQueue`, a client's calls
/// with a token, and what async/reader.hpp offers.
struct GeneratorAccess {
  template <class T>
  static GeneratorState& state(async_generator<T>& generator) {
    return *generator.state();
  }

  static GeneratorState& state(const GeneratorControl& body) { return *body.state_; }

  /// Gives up the handle without cancelling. The body ends with the state's last owner.
  template <class T>
  static std::shared_ptr<GeneratorState> release(async_generator<T> generator) {
    generator.state()->set_handle(nullptr);
    return std::move(generator.state_);
  }
};

}  // namespace detail

}  // namespace cochat

/// A range-based `for` over a generator, inside a coroutine: the portable `for co_await`.
/// `break` leaves a named generator ready to go on, and destroys a temporary one. `declaration`
/// cannot hold a comma.
/// @ingroup streams
/// @hideinitializer
#define COCHAT_FOR_CO_AWAIT(declaration, ...) COCHAT_DETAIL_FOR(__LINE__, declaration, __VA_ARGS__)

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
