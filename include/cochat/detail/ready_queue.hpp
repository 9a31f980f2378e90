#pragma once

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <cochat/async_generator.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

namespace cochat::detail {

/// Lets the body of one generator run several others side by side, and take their results in the
/// order in which they come. The body must cancel them when it is cancelled itself.
class ReadyQueue {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  explicit ReadyQueue(GeneratorControl body);

  /// Runs `source` to its next item, its end or its error, and then queues `id`.
  template <class T>
  void watch(async_generator<T>& source, std::size_t id) {
    watch(GeneratorAccess::state(source), id);
  }
  /// The first id in the queue, if there is one.
  std::optional<std::size_t> pop();
  /// What `next()` would give for a source whose id was popped.
  template <class T>
  static std::optional<T> take(async_generator<T>& source) {
    GeneratorState& state = GeneratorAccess::state(source);
    const std::lock_guard lock(state);
    return take_item<T>(state);
  }
  /// Waits until an id is queued or `deadline` comes. It may end early.
  boost::asio::awaitable<bool> wait(TimePoint deadline = (TimePoint::max)());

 private:
  struct Shared;

  void watch(GeneratorState& source, std::size_t id);

  GeneratorControl body_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace cochat::detail
