#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <cochat/detail/blocking_call.hpp>
#include <type_traits>
#include <utility>

namespace cochat {

/// Calls `function` on `pool`, such as a `thread_pool`'s executor, and gives its result or throws
/// its exception. This is how a tool's handler does work that blocks. The function takes nothing,
/// or a `std::stop_token`. It never outlives the wait, so it may capture the caller's variables by
/// reference.
/// @executor The function runs on `pool`. The awaiting coroutine resumes on its own executor.
/// @cancellation After terminal cancellation, a function that has not started never runs, and the
/// wait throws `operation_aborted` at once. One that has started is waited for. If it takes a
/// token, it gets a stop request, and the wait then throws too, since its result may be only a
/// part.
template <class Function>
boost::asio::awaitable<detail::BlockingResult<std::decay_t<Function>>> run_blocking(
    boost::asio::any_io_executor pool, Function&& function) {
  static_assert(detail::is_safe_in_co_await<Function>,
                "GCC 12 destroys a lambda's copies twice inside co_await: capture by reference, or "
                "put the lambda in a variable and pass that");
  return detail::call_blocking<std::decay_t<Function>>(std::move(pool),
                                                       std::forward<Function>(function));
}

}  // namespace cochat
