#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cochat/error.hpp>
#include <cochat/tool_loop.hpp>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "tools/round_writer.hpp"

namespace cochat::tools {

/// Whether a loop is to stop, known at once. A cancellation slot learns of it only later, when the
/// next handler may have started.
class StopFlag {
 public:
  explicit StopFlag(std::stop_token token) : token_(std::move(token)) {}

  void cancel() noexcept { is_cancelled_ = true; }
  bool is_due() const noexcept { return is_cancelled_ || token_.stop_requested(); }
  void check() const {
    if (is_due()) throw Error(ErrorKind::cancelled, "the tool loop was cancelled");
  }

 private:
  std::stop_token token_;
  bool is_cancelled_ = false;
};

/// Calls that run together. Use its functions in the order in which they stand. It is shared with
/// the completion handlers, so that each signal outlives its coroutine.
class CallGroup : public std::enable_shared_from_this<CallGroup> {
 public:
  CallGroup(const asio::any_io_executor& executor, RoundWriter& writer,
            const ToolLoopOptions& options, const StopFlag& stop)
      : writer_(&writer), options_(&options), stop_(&stop), wakeup_(executor) {}

  /// Takes the turn's calls from `first` on, and returns where it stopped: an exclusive tool's call
  /// is a group of its own, and the calls between two such run together.
  std::size_t gather(std::span<const Tool> tools, std::size_t first);
  /// Asks about each call that could run.
  asio::awaitable<void> approve();
  /// The calls that are about to run.
  std::vector<ToolCall> announce();
  /// Runs them at once, and writes each result into the turn as it comes. No handler starts once
  /// `check()` would throw. Even then, it ends only after all that run.
  asio::awaitable<void> run();
  /// The results, in the order of the calls.
  std::vector<ToolResult> take_results();
  /// Throws if the loop must not go on.
  void check() const;
  /// Whether a call was left pending.
  bool is_postponed() const noexcept { return is_postponed_; }

 private:
  struct Job {
    std::size_t index = 0;
    const Tool* tool = nullptr;
    std::optional<asio::awaitable<Message>> work;  // None if the call is bad.
    std::string mistake;                           // Why it is.
    bool is_allowed = true;
    bool can_be_cancelled = false;  // Asio 1.81 throws if a spawn is cancelled outside its body.
    bool has_timed_out = false;
    Clock::time_point deadline = end_of_time;
    asio::cancellation_signal signal;
    std::optional<ToolResult> result;
  };

  asio::awaitable<void> run_job(Job& job);
  void fail(Job& job, const std::exception_ptr& thrown);
  void settle(Job& job, Message output, bool is_error);
  Clock::time_point interrupt();

  RoundWriter* writer_;
  const ToolLoopOptions* options_;
  const StopFlag* stop_;
  std::deque<Job> jobs_;
  std::size_t running_ = 0;
  asio::steady_timer wakeup_;
  std::exception_ptr failure_;
  bool is_postponed_ = false;
};

}  // namespace cochat::tools
