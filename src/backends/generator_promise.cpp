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

}  // namespace cochat::detail
