#pragma once

#include <cochat/async_generator.hpp>
#include <exception>
#include <optional>
#include <utility>
#include <variant>

#include "base/namespaces.hpp"

namespace cochat::async {

// A generator can be stopped from outside and an awaitable cannot, so one result may travel as a
// generator of one item.

template <class T>
async_generator<T> as_generator(asio::awaitable<T> work) {
  T result = co_await std::move(work);
  co_yield std::move(result);
}

/// Pulls `items`, which gives exactly one, to its end.
template <class T>
asio::awaitable<T> only_item(async_generator<T> items) {
  std::optional<T> item = co_await items.next();
  co_await items.next();
  co_return std::move(item.value());
}

/// Runs `work` so that none of its handlers runs beside another, on any executor. A cancellation
/// reaches `work`, and what that then gives or throws is still the result.
template <class T>
asio::awaitable<T> in_series(asio::awaitable<T> work) {
  struct Outcome {
    static async_generator<std::monostate> run(asio::awaitable<void> task) {
      co_await std::move(task);
    }

    asio::awaitable<void> keep(asio::awaitable<T> task) {
      try {
        result.emplace(co_await std::move(task));
      } catch (...) {
        failure = std::current_exception();
      }
    }

    std::optional<T> result;
    std::exception_ptr failure;
  } outcome;
  async_generator<std::monostate> running = Outcome::run(outcome.keep(std::move(work)));
  try {
    co_await running.next();
  } catch (const boost::system::system_error&) {
    running.cancel();  // Asio throws by itself if the cancellation came before the pull could wait.
  }
  const bool did_throw = co_await asio::this_coro::throw_if_cancelled();
  co_await asio::this_coro::throw_if_cancelled(false);
  co_await running.ready();
  co_await asio::this_coro::throw_if_cancelled(did_throw);
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  if (!outcome.result) detail::throw_aborted();
  co_return std::move(*outcome.result);
}

}  // namespace cochat::async
