#include "tools/call_group.hpp"

#include <algorithm>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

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

}  // namespace

std::size_t CallGroup::gather(std::span<const Tool> tools, std::size_t first) {
  std::size_t index = first;
  for (bool is_exclusive = false; !is_exclusive && index < writer_->calls().size(); ++index) {
    const ToolCall& call = writer_->calls()[index];
    const Tool* tool = find_tool(tools, call.name);
    is_exclusive = tool != nullptr && tool->is_exclusive();
    if (is_exclusive && index > first) break;
    Job& job = jobs_.emplace_back();
    job.index = index;
    job.tool = tool;
    try {
      if (tool == nullptr) throw Error(ErrorKind::not_found, no_such_tool(tools, call.name));
      job.work.emplace(detail::ToolAccess::prepare(*tool, call));
    } catch (...) {
      job.mistake = Error::from(std::current_exception()).what();
    }
  }
  return index;
}

asio::awaitable<void> CallGroup::approve() {
  for (Job& job : jobs_) {
    if (!job.work) continue;
    check();
    const Approval approval = co_await options_->approve(writer_->calls()[job.index]);
    job.is_allowed = approval.verdict() == Approval::allowed;
    if (approval.verdict() == Approval::postponed) is_postponed_ = true;
    if (approval.verdict() != Approval::denied) continue;
    const std::string why = approval.reason().empty() ? "" : " The reason: " + approval.reason();
    settle(job, error_output("this call was denied; it did not run." + why), true);
  }
}

std::vector<ToolCall> CallGroup::announce() {
  check();
  std::vector<ToolCall> calls;
  for (const Job& job : jobs_) {
    if (!job.is_allowed) continue;
    calls.push_back(writer_->calls()[job.index]);
    // A transcript that is saved at this event must not bring the call back after a crash.
    if (options_->approve && job.work) writer_->set_started(job.index);
  }
  return calls;
}

asio::awaitable<void> CallGroup::run() {
  co_await asio::this_coro::throw_if_cancelled(false);
  for (Job& job : jobs_) {
    if (!job.is_allowed) continue;
    ++running_;
    const auto on_end = [self = shared_from_this()](const std::exception_ptr& thrown) {
      if (!self->failure_) self->failure_ = thrown;
      if (--self->running_ == 0) self->wakeup_.cancel();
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
}

/// Cancels the handlers that are to stop, and returns the nearest deadline of the others.
Clock::time_point CallGroup::interrupt() {
  const Clock::time_point now = Clock::now();
  Clock::time_point nearest = end_of_time;
  for (Job& job : jobs_) {
    if (!job.can_be_cancelled) continue;
    job.has_timed_out = now >= job.deadline;
    if (job.has_timed_out || (stop_->is_due() && !job.tool->is_exclusive())) {
      job.can_be_cancelled = false;
      job.signal.emit(asio::cancellation_type::terminal);
    } else {
      nearest = std::min(nearest, job.deadline);
    }
  }
  return nearest;
}

asio::awaitable<void> CallGroup::run_job(Job& job) {
  writer_->set_unstarted(job.index);
  check();
  if (!job.work) co_return settle(job, error_output(job.mistake), true);
  writer_->set_started(job.index);
  job.deadline = after(Clock::now(), job.tool->timeout());
  if (job.deadline < wakeup_.expiry()) wakeup_.cancel();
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

void CallGroup::fail(Job& job, const std::exception_ptr& thrown) {
  const Error error = Error::from(thrown);
  if (job.has_timed_out) {
    const std::string time = std::to_string(job.tool->timeout().count()) + " ms";
    settle(job, error_output("this call timed out after " + time + "; it may have taken effect."),
           true);
  } else if (stop_->is_due() && error.kind() == ErrorKind::cancelled) {
    return;
  } else {
    settle(job, error_output(text_for_model(thrown)), true);  // It stands if the next line throws.
    if (options_->describe_error) {
      settle(job, Message::tool("", options_->describe_error(job.result->call, thrown)), true);
    }
  }
  job.result->exception = thrown;
}

void CallGroup::settle(Job& job, Message output, bool is_error) {
  job.result.emplace(writer_->calls()[job.index], text_of_output(output), is_error);
  writer_->set_result(job.index, std::move(output), is_error);
}

std::vector<ToolResult> CallGroup::take_results() {
  std::vector<ToolResult> results;
  for (Job& job : jobs_) {
    if (job.result) results.push_back(std::move(*job.result));
  }
  return results;
}

void CallGroup::check() const {
  stop_->check();
  if (failure_) std::rethrow_exception(failure_);
  writer_->check();
}

}  // namespace cochat::tools
