#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <functional>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace cochat::detail {

template <class Function>
inline constexpr bool takes_stop_token = std::is_invocable_v<Function&, std::stop_token>;

template <class Function>
decltype(auto) invoke_with_stop(Function& function, std::stop_token stop) {
  if constexpr (takes_stop_token<Function>) {
    return function(std::move(stop));
  } else {
    return function();
  }
}

template <class Function>
using BlockingResult =
    std::decay_t<decltype(invoke_with_stop(std::declval<Function&>(), std::stop_token()))>;

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
/// False for what looks like a temporary lambda that owns something.
template <class Function>
inline constexpr bool is_safe_in_co_await =
    std::is_lvalue_reference_v<Function> || std::is_trivially_destructible_v<Function> ||
    std::is_move_assignable_v<Function>;
#else
template <class Function>
inline constexpr bool is_safe_in_co_await = true;
#endif

/// `work` is not in use once this has ended or has been destroyed. If it `may_stop_early`, it
/// counts as cancelled once it has been asked to.
boost::asio::awaitable<void> await_on_pool(boost::asio::any_io_executor pool,
                                           std::function<void(std::stop_token)> work,
                                           bool may_stop_early);

template <class Function, class Result = BlockingResult<Function>>
boost::asio::awaitable<Result> call_blocking(boost::asio::any_io_executor pool, Function function) {
  if constexpr (std::is_void_v<Result>) {
    const auto work = [&](std::stop_token stop) { invoke_with_stop(function, std::move(stop)); };
    co_await await_on_pool(std::move(pool), work, takes_stop_token<Function>);
  } else {
    std::optional<Result> result;
    const auto work = [&](std::stop_token stop) {
      result.emplace(invoke_with_stop(function, std::move(stop)));
    };
    co_await await_on_pool(std::move(pool), work, takes_stop_token<Function>);
    co_return std::move(*result);
  }
}

}  // namespace cochat::detail
