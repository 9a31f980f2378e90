#pragma once

#include <cochat/async_generator.hpp>
#include <cstddef>
#include <exception>
#include <list>
#include <memory>
#include <utility>
#include <variant>

#include "async/reader.hpp"
#include "async/wakeup.hpp"

namespace cochat::async {

/// Runs coroutines side by side, and cancels them when it is destroyed. A task is a
/// generator that yields nothing: since a cancelled body is never resumed, it may hold references
/// to whatever owns the group.
class TaskGroup {
 public:
  using Task = async_generator<std::monostate>;
  /// Use it on `executor`, which runs one handler at a time: see `in_series()`.
  explicit TaskGroup(const asio::any_io_executor& executor)
      : executor_(executor), wakeup_(std::make_shared<Wakeup>(executor)) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Runs `task` at once, up to its first wait.
  void spawn(Task task) {
    if (is_cancelled_) return;
    const auto place = tasks_.emplace(tasks_.end(), std::move(task), executor_);
    const auto on_end = [this, place, alive = std::weak_ptr(wakeup_)] {
      if (alive.expired()) return;
      collect(*place);
      tasks_.erase(place);
      wake();
    };
    place->poll() ? on_end() : place->wait(on_end);
  }

  /// How many tasks have not ended.
  std::size_t size() const noexcept { return tasks_.size(); }

  /// Waits until a task ends, `wake()` is called or `deadline` comes. Throws what a task threw.
  asio::awaitable<void> wait(Clock::time_point deadline = end_of_time) {
    co_await wakeup_->wait(deadline);
    rethrow_failure();
  }

  /// Waits until all tasks have ended. A failure or a cancellation cancels the rest, and is thrown
  /// once they have stopped.
  asio::awaitable<void> join() {
    std::exception_ptr first;
    while (size() > 0) {
      try {
        rethrow_failure();
        co_await wakeup_->wait();
      } catch (...) {
        if (!first) first = std::current_exception();
        failure_ = nullptr;
        cancel();
      }
      if (first) co_await asio::this_coro::reset_cancellation_state();
    }
    if (first) std::rethrow_exception(first);
    rethrow_failure();
  }

  /// Throws the first exception that ended a task, if there is one.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  /// Ends the current or next `wait()`. Any thread may call it.
  void wake() { wakeup_->notify(); }

  /// Cancels every task, and those spawned later.
  void cancel() noexcept {
    is_cancelled_ = true;
    for (Reader<std::monostate>& task : tasks_) task.cancel();
  }

 private:
  void collect(Reader<std::monostate>& ended) {
    try {
      ended.take();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  asio::any_io_executor executor_;
  std::shared_ptr<Wakeup> wakeup_;
  std::list<Reader<std::monostate>> tasks_;
  std::exception_ptr failure_;
  bool is_cancelled_ = false;
};

}  // namespace cochat::async
