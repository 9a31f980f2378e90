#pragma once

#include <cochat/async_generator.hpp>
#include <optional>
#include <utility>

namespace cochat::backends {

// A generator can be stopped from outside and an awaitable cannot, so one result may travel as a
// generator of one item.

template <class T>
async_generator<T> as_generator(boost::asio::awaitable<T> work) {
  T result = co_await std::move(work);
  co_yield std::move(result);
}

/// Pulls `items`, which gives exactly one, to its end.
template <class T>
boost::asio::awaitable<T> only_item(async_generator<T> items) {
  std::optional<T> item = co_await items.next();
  co_await items.next();
  co_return std::move(item.value());
}

}  // namespace cochat::backends
