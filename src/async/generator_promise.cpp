#include <cochat/detail/generator_promise.hpp>

namespace cochat::detail {

void SpawnAwaiter::await_suspend(std::coroutine_handle<>) {
  boost::asio::co_spawn(state_->executor(), std::move(work_),
                        ResultHandler<std::exception_ptr>(*state_, result_));
}

void SpawnAwaiter::await_resume() {
  if (!result_) throw_aborted();
  std::apply(Completion(), std::move(*result_));
}

boost::system::error_code code_of(const std::exception_ptr& failure, std::optional<Error>* error) {
  std::optional<Error> unwanted;
  std::optional<Error>& whole = error != nullptr ? *error : unwanted;
  whole.reset();
  return failure ? whole.emplace(Error::from(failure)).code() : boost::system::error_code();
}

boost::asio::awaitable<void> settle(std::shared_ptr<GeneratorState> state) {
  if (!state->is_bound()) state->bind(co_await boost::asio::this_coro::executor);
  std::unique_lock lock(*state);
  if (!state->poll()) {
    lock.unlock();
    co_await async_settle<void>(*state, GeneratorState::OnCancel::stop_waiting);
    lock.lock();
  }
  if (!state->is_settled()) throw_aborted();
}

}  // namespace cochat::detail
