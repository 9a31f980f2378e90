#include "tools/call_runner.hpp"

#include <algorithm>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <span>

#include "async/reader.hpp"
#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "tools/outbox.hpp"
#include "tools/tool_access.hpp"

namespace cochat::tools {
namespace {

const Tool* find_tool(std::span<const Tool> tools, std::string_view name) {
  const auto found =
      std::ranges::find_if(tools, [&](const Tool& tool) { return tool.definition().name == name; });
  return found == tools.end() ? nullptr : &*found;
}

std::string no_such_tool(std::span<const Tool> tools, const std::string& name) {
  std::string message = "there is no tool named \"" + name + "\"";
  for (const Tool& tool : tools) {
    message += (&tool == tools.data() ? "; the tools are " : ", ") + tool.definition().name;
  }
  return message;
}

std::string text_for_model(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ToolError& meant) {
    return meant.what();
  } catch (const asio::multiple_exceptions& several) {
    return text_for_model(several.first_exception());
  } catch (...) {
    return "the tool failed.";
  }
}

Message error_output(const std::string& cause) { return Message::tool("", "Error: " + cause); }

/// No later call could do better. Asio's plain `operation_aborted` may be a handler's own timer.
bool ends_loop(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    using enum ErrorKind;
    return error.kind() == quota || error.kind() == budget || error.kind() == cancelled ||
           error.details().provider_code == not_recorded_code;
  } catch (const asio::multiple_exceptions& several) {
    return ends_loop(several.first_exception());
  } catch (...) {
    return false;
  }
}

/// The calls of one answer, which run in groups. For each, use the public functions in the order in
/// which they stand. It is shared with the completion handlers, so that each signal outlives its
/// coroutine.
class CallRunner : public std::enable_shared_from_this<CallRunner> {
 public:
  CallRunner(const asio::any_io_executor& executor, std::shared_ptr<const Loop> loop,
             std::shared_ptr<RoundWriter> writer)
      : outbox(std::make_shared<Outbox>(executor)),
        loop_(std::move(loop)),
        writer_(std::move(writer)),
        jobs_(writer_->calls().size()),
        wakeup_(executor) {
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      jobs_[i].index = i;
      jobs_[i].tool = find_tool(loop_->tools, call_of(jobs_[i]).name);
    }
    for (const auto& [next, name] : writer_->earlier_failures()) skip_after_failure(name, next);
    catch_up();
  }
  CallRunner(const CallRunner&) = delete;
  CallRunner& operator=(const CallRunner&) = delete;
  ~CallRunner() { outbox->close(); }

  /// Takes the next calls that run together, and returns whether there are any. An exclusive tool's
  /// call is a group of its own.
  bool gather() {
    const json::value* written = member(loop_->chat->extra, "parallel_tool_calls");
    const bool is_serial =
        written != nullptr ? *written == false : loop_->chat->parallel_tool_calls == false;
    const auto is_alone = [&](const Job& job) { return is_serial || job.is_exclusive(); };
    const std::size_t first = group_.empty() ? 0 : group_.back().index + 1;
    std::size_t end = std::min(first + 1, jobs_.size());
    while (end < jobs_.size() && !is_alone(jobs_[first]) && !is_alone(jobs_[end])) ++end;
    group_ = std::span(jobs_).subspan(first, end - first);
    for (Job& job : group_) {
      if (job.is_allowed) prepare(job);
    }
    return !group_.empty();
  }

  /// Asks about each call that could run. Returns whether one was left pending.
  asio::awaitable<bool> approve() {
    bool is_postponed = false;
    for (Job& job : group_) {
      if (!job.work) continue;
      check();
      const Approval approval = co_await loop_->options.approve(call_of(job));
      job.is_allowed = approval.verdict() == Approval::allowed;
      if (approval.verdict() == Approval::postponed) is_postponed = true;
      if (approval.verdict() != Approval::denied) continue;
      const std::string why = approval.reason().empty() ? "" : " The reason: " + approval.reason();
      settle(job, error_output("this call was denied; it did not run." + why), true);
    }
    co_return is_postponed;
  }

  /// The calls that are about to run.
  std::vector<ToolCall> announce() {
    check();
    std::vector<ToolCall> calls;
    for (const Job& job : group_) {
      if (!job.is_allowed) continue;
      calls.push_back(call_of(job));
      // A transcript that is saved at this event must not bring the call back after a crash.
      if (loop_->options.approve && job.work) writer_->set_started(job.index);
    }
    unstarted_ = calls.size();
    return calls;
  }

  /// Runs them at once. No handler starts once `check()` would throw. Even then, it ends only after
  /// all that run.
  static async_generator<std::monostate> run(std::shared_ptr<CallRunner> self) {
    co_await self->supervise();
  }

  /// The next step to yield, if there is one. The consumer may read the messages while it has that,
  /// on another thread than the handlers', so they stay as they are until `catch_up()`.
  std::optional<Outbox::Item> take_step() {
    std::optional<Outbox::Item> item = unstarted_ == 0 ? outbox->pop() : std::nullopt;
    is_resting_ = item.has_value();
    return item;
  }

  void catch_up() {
    is_resting_ = false;
    for (Job& job : jobs_) {
      if (job.output) writer_->set_result(job.index, *std::exchange(job.output, std::nullopt));
    }
  }

  /// Throws if the loop must not go on.
  void check() const {
    loop_->stop.check();
    if (failure_) std::rethrow_exception(failure_);
    writer_->check();
  }

  const std::shared_ptr<Outbox> outbox;

 private:
  struct Job {
    bool is_exclusive() const { return tool != nullptr && tool->is_exclusive(); }

    std::size_t index = 0;
    const Tool* tool = nullptr;
    std::shared_ptr<detail::CallChannel> channel;
    std::optional<asio::awaitable<Message>> work;  // None if the call is bad.
    std::string mistake;                           // Why it is.
    bool is_allowed = true;
    bool can_be_cancelled = false;  // Asio 1.81 throws if a spawn is cancelled outside its body.
    std::string timeout;            // What the model hears of one that has passed.
    asio::cancellation_signal signal;
    std::optional<Message> output;  // Until it is written.
  };

  const ToolCall& call_of(const Job& job) const { return writer_->calls()[job.index]; }
  bool is_ending() const { return is_doomed_ || loop_->stop.is_due(); }

  void prepare(Job& job) try {
    const ToolCall& call = call_of(job);
    if (job.tool == nullptr)
      throw Error(ErrorKind::not_found, no_such_tool(loop_->tools, call.name));
    job.channel =
        std::make_shared<detail::CallChannel>(call, job.is_exclusive(), outbox, loop_->ledger);
    using detail::ToolAccess;
    job.work.emplace(ToolAccess::prepare(ToolAccess::handler_of(*job.tool), call, job.channel));
  } catch (...) {
    job.mistake = Error::from(std::current_exception()).what();
  }

  asio::awaitable<void> supervise() {
    co_await asio::this_coro::throw_if_cancelled(false);
    for (Job& job : group_) {
      if (!job.is_allowed) continue;
      ++running_;
      const auto on_end = [self = shared_from_this()](const std::exception_ptr& thrown) {
        if (!self->failure_) self->failure_ = thrown;
        if (--self->running_ == 0 || self->is_doomed_) self->wakeup_.cancel();
      };
      asio::co_spawn(wakeup_.get_executor(), run_job(job),
                     asio::bind_cancellation_slot(job.signal.slot(), on_end));
    }
    while (running_ > 0) {
      wakeup_.expires_at(interrupt());
      if (running_ == 0) break;
      boost::system::error_code woken;
      co_await wakeup_.async_wait(asio::redirect_error(asio::use_awaitable, woken));
    }
    unstarted_ = 0;
  }

  /// Cancels the handlers that are to stop, and returns the nearest deadline of the others.
  Clock::time_point interrupt() {
    const Clock::time_point now = Clock::now();
    Clock::time_point nearest = end_of_time;
    for (Job& job : group_) {
      if (!job.can_be_cancelled) continue;
      const Clock::time_point deadline = job.channel->deadline.due(now);
      if (now >= deadline) job.timeout = job.channel->deadline.describe();
      if (now >= deadline || (is_ending() && !job.is_exclusive())) {
        job.can_be_cancelled = false;
        job.signal.emit(asio::cancellation_type::terminal);
      } else {
        nearest = std::min(nearest, deadline);
      }
    }
    return nearest;
  }

  asio::awaitable<void> run_job(Job& job) {
    if (--unstarted_ == 0) outbox->wake();
    writer_->set_unstarted(job.index);
    check();
    if (!job.work) co_return settle(job, error_output(job.mistake), true);
    writer_->set_started(job.index);
    const Clock::time_point now = Clock::now();
    job.channel->deadline.start(job.tool->timeout(), job.tool->idle_timeout(), now);
    if (job.channel->deadline.due(now) < wakeup_.expiry()) wakeup_.cancel();
    job.can_be_cancelled = true;
    try {
      Message output = co_await std::move(*job.work);
      job.can_be_cancelled = false;
      settle(job, std::move(output), false);
    } catch (...) {
      job.can_be_cancelled = false;
      fail(job, std::current_exception());
    }
  }

  void fail(Job& job, const std::exception_ptr& thrown) {
    Message output = error_output(text_for_model(thrown));
    if (!job.timeout.empty()) {
      output = error_output(job.timeout);
    } else if (is_ending() && Error::from(thrown).kind() == ErrorKind::cancelled) {
      return;
    } else if (ends_loop(thrown)) {
      is_doomed_ = true;
      if (!failure_) failure_ = thrown;
      // Its result stays that of any call which is cancelled while it runs.
      if (Error::from(thrown).kind() == ErrorKind::cancelled) return;
    } else if (loop_->options.describe_error) {
      try {
        output = Message::tool("", loop_->options.describe_error(call_of(job), thrown));
      } catch (...) {
        if (!failure_) failure_ = std::current_exception();
      }
    }
    settle(job, std::move(output), true, thrown);
  }

  void settle(Job& job, Message output, bool is_error, std::exception_ptr thrown = nullptr) {
    keep_result(job, std::move(output), is_error, std::move(thrown));
    if (is_error) skip_after_failure(call_of(job).name, job.index + 1);
    if (!is_resting_) catch_up();
  }

  /// The exclusive calls behind an exclusive one may depend on it, as a commit does on an edit.
  void skip_after_failure(const std::string& name, std::size_t next) {
    const Tool* failed = find_tool(loop_->tools, name);
    if (failed == nullptr || !failed->is_exclusive()) return;
    const std::string why =
        "this call did not run, since the call of " + name + " before it failed.";
    for (Job& job : std::span(jobs_).subspan(next)) {
      if (job.is_exclusive() && std::exchange(job.is_allowed, false))
        keep_result(job, error_output(why), true, nullptr);
    }
  }

  void keep_result(Job& job, Message output, bool is_error, std::exception_ptr thrown) {
    ToolResult result(call_of(job), values::text_of_message(output), is_error);
    result.exception = std::move(thrown);
    output.is_error = is_error;
    job.output = std::move(output);
    if (const auto channel = std::move(job.channel)) channel->has_ended = true;
    outbox->add(std::move(result));
  }

  std::shared_ptr<const Loop> loop_;
  std::shared_ptr<RoundWriter> writer_;
  std::vector<Job> jobs_;
  std::span<Job> group_;
  std::size_t unstarted_ = 0;
  std::size_t running_ = 0;
  asio::steady_timer wakeup_;
  std::exception_ptr failure_;
  bool is_doomed_ = false;  // By a failure that makes the work of the other handlers useless.
  bool is_resting_ = false;
};

}  // namespace

async_generator<ToolEvent> run_calls(std::shared_ptr<const Loop> loop,
                                     std::shared_ptr<RoundWriter> writer, int round,
                                     bool& is_postponed) {
  const GeneratorControl self = co_await this_generator;
  const auto runner = std::make_shared<CallRunner>(self.executor(), loop, std::move(writer));
  self.on_cancel([&runner] {
    runner->outbox->close();
    runner->catch_up();
  });
  while (!is_postponed && runner->gather()) {
    if (loop->options.approve) is_postponed = co_await runner->approve();
    while (auto denial = runner->outbox->pop()) co_yield ToolEvent(round, std::move(denial->step));
    for (ToolCall& call : runner->announce()) co_yield ToolEvent(round, std::move(call));

    // As a source of this generator, it holds the end of a cancelled loop back until it has ended.
    async::Reader<std::monostate> running(CallRunner::run(runner), self.executor());
    const auto has_ended = std::make_shared<bool>(running.poll());
    if (!*has_ended) {
      running.wait([has_ended, outbox = runner->outbox] {
        *has_ended = true;
        outbox->wake();
      });
    }
    while (true) {
      if (std::optional<Outbox::Item> item = runner->take_step()) {
        co_yield ToolEvent(round, std::move(item->step));
        if (auto spent = loop->ledger->take_news()) co_yield ToolEvent(round, std::move(*spent));
        runner->catch_up();
      } else if (*has_ended) {
        break;
      } else {
        co_await runner->outbox->wait();
      }
    }
    running.take();
    runner->check();
  }
}

}  // namespace cochat::tools
