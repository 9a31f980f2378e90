#pragma once

#include <cochat/async_generator.hpp>
#include <cochat/detail/ready_queue.hpp>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace cochat {

// Argument-dependent look-up does not follow the using-directive below. So these common names meet
// neither the standard algorithms nor a program's own stages, unless it asks for them.
namespace adaptors {

/// Gives the result of `function` for each item. A result that refers to the item or to `function`,
/// such as a view, is valid until the next pull or `ready()`. If `function` throws, the sequence
/// ends with that exception.
/// @runs_when_pulled
template <class T, std::invocable<T> Function,
          class Result = std::remove_cvref_t<std::invoke_result_t<Function&, T>>>
async_generator<Result> transform(async_generator<T> source, Function function) {
  // A cancel destroys this frame, and may come while the consumer still holds a result.
  const auto held =
      std::make_shared<std::pair<Function, std::optional<T>>>(std::move(function), std::nullopt);
  const GeneratorControl self = co_await this_generator;
  self.on_cancel([self, held] { detail::GeneratorAccess::state(self).lend(held); });
  COCHAT_FOR_CO_AWAIT(T&& item, source) {
    Result result = std::invoke(held->first, std::move(held->second.emplace(std::move(item))));
    co_yield std::move(result);
    held->second.reset();
  }
}

/// Gives only the items for which `keep` is true.
/// @runs_when_pulled
template <class T, std::predicate<const T&> Predicate>
async_generator<T> filter(async_generator<T> source, Predicate keep) {
  COCHAT_FOR_CO_AWAIT(T&& item, source) {
    if (std::invoke(keep, std::as_const(item))) co_yield std::move(item);
  }
}

/// Gives the first `count` items, or all if there are fewer. `source` is cancelled before the last
/// of them is given out, so a server stops generating however long the consumer then takes.
/// @runs_when_pulled
template <class T>
async_generator<T> take(async_generator<T> source, std::size_t count) {
  while (count > 0) {
    std::optional<T> item = co_await source.next();
    if (!item) break;
    if (--count == 0) source.cancel();
    co_yield std::move(*item);
  }
}

/// Gives the items of all `sources`, in the order in which they come. The sources run side by side
/// from the first pull, each at most one item ahead of the consumer. The first error ends the
/// sequence, and cancels the other sources. After an error or a cancellation, a pull completes only
/// once all of them have stopped, and with them such work as a tool's handlers.
/// @runs_when_pulled
template <class T>
async_generator<T> merge(std::vector<async_generator<T>> sources) {
  const GeneratorControl self = co_await this_generator;
  self.on_cancel([&sources] {
    for (async_generator<T>& source : sources) source.cancel();
  });
  detail::ReadyQueue ready(self);
  for (std::size_t id = 0; id < sources.size(); ++id) {
    using Access = detail::GeneratorAccess;
    Access::state(self).add_kept_source(Access::state(sources[id]));
    ready.watch(sources[id], id);
  }
  for (std::size_t running = sources.size(); running > 0;) {
    const std::optional<std::size_t> id = ready.pop();
    if (!id) {
      co_await ready.wait();
    } else if (std::optional<T> item = detail::ReadyQueue::take(sources[*id])) {
      co_yield std::move(*item);
      ready.watch(sources[*id], *id);
    } else {
      --running;
    }
  }
}

/// Merges sources that are passed one by one, as the overload for a vector does.
/// @runs_when_pulled
template <class T, std::same_as<T>... Same>
async_generator<T> merge(async_generator<T> first, async_generator<Same>... others) {
  std::vector<async_generator<T>> sources;
  sources.push_back(std::move(first));
  (sources.push_back(std::move(others)), ...);
  return adaptors::merge(std::move(sources));
}

}  // namespace adaptors

using namespace adaptors;

}  // namespace cochat
