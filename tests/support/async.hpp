#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <cochat/async_generator.hpp>
#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/errors.hpp"

namespace cochat::test {

namespace asio = boost::asio;

/// Runs `io` until `work` has ended, and gives its result or throws its exception.
template <class T>
T run(asio::io_context& io, asio::awaitable<T> work) {
  std::optional<std::exception_ptr> ended;
  std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> result;
  asio::co_spawn(io, std::move(work), [&](const std::exception_ptr& failure, auto... value) {
    ended = failure;
    result.emplace(std::move(value)...);
  });
  io.restart();
  while (!ended) {
    if (io.run_one() == 0) throw std::logic_error("the work waits for something that cannot come");
  }
  if (*ended) std::rethrow_exception(*ended);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

/// The `Error` that `work` throws.
template <class T>
Error error_of(asio::io_context& io, asio::awaitable<T> work) {
  return error_of([&] { run(io, std::move(work)); });
}

/// Every item of `items`.
template <class T>
asio::awaitable<std::vector<T>> to_vector(async_generator<T> items) {
  std::vector<T> all;
  COCHAT_FOR_CO_AWAIT(T item, items) {
    all.push_back(std::move(item));
  }
  co_return all;
}

/// A generator of these items.
template <class T>
async_generator<T> from_vector(std::vector<T> items) {
  for (T& item : items) co_yield std::move(item);
}

}  // namespace cochat::test
