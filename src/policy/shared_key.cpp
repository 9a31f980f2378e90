#include <cochat/error.hpp>
#include <cochat/shared_key.hpp>
#include <mutex>

#include "async/wait_queue.hpp"
#include "base/text.hpp"

namespace cochat {

struct SharedKey::State {
  State(Fetch fetch, std::chrono::milliseconds lifetime)
      : fetch(std::move(fetch)), lifetime(lifetime) {}

  /// What a caller needs to know of the latest fetch.
  struct Outcome {
    std::uint64_t number = 0;
    std::string token;  // Empty once it is old or forgotten.
    std::exception_ptr failure;
  };

  Outcome look() {
    const std::lock_guard lock(mutex);
    if (Clock::now() >= expiry) latest.token.clear();
    return latest;
  }

  void keep(std::string token, std::exception_ptr failure) {
    const std::lock_guard lock(mutex);
    latest = {latest.number + 1, std::move(token), std::move(failure)};
    expiry = after(Clock::now(), lifetime);
  }

  static asio::awaitable<std::string> get(std::shared_ptr<State> self) {
    const Outcome before = self->look();
    if (!before.token.empty()) co_return before.token;
    const async::Semaphore::Permit permit = co_await self->turn->acquire();
    const Outcome now = self->look();
    if (!now.token.empty()) co_return now.token;
    if (now.failure && now.number != before.number) std::rethrow_exception(now.failure);
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    try {
      const std::string fetched = co_await self->fetch();
      std::string token(trimmed(fetched));
      if (token.empty()) throw Error(ErrorKind::authentication, "the key provider gave no token");
      self->keep(token, nullptr);
      co_return token;
    } catch (...) {
      if (!state.cancelled()) self->keep("", std::current_exception());
      throw;
    }
  }

  const Fetch fetch;
  const std::chrono::milliseconds lifetime;
  const std::shared_ptr<async::Semaphore> turn = std::make_shared<async::Semaphore>(1);
  std::mutex mutex;
  Outcome latest;
  Clock::time_point expiry;
};

SharedKey::SharedKey(Fetch fetch, std::chrono::milliseconds lifetime)
    : state_(std::make_shared<State>(std::move(fetch), lifetime)) {}

asio::awaitable<std::string> SharedKey::operator()() const { return State::get(state_); }

void SharedKey::forget(std::string_view token) const {
  const std::lock_guard lock(state_->mutex);
  if (state_->latest.token == token) state_->latest.token.clear();
}

}  // namespace cochat
