#include "stages/tools/call_group.hpp"

#include <algorithm>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cochat/error.hpp>
#include <deque>
#include <exception>
#include <memory>
#include <utility>

namespace cochat::tools {
namespace {

namespace asio = boost::asio;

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

struct Job {
  std::size_t index = 0;
  ToolResult result;
  asio::cancellation_signal signal;
  bool can_be_cancelled = false;  // Asio 1.81 throws if a spawn is cancelled outside its body.
};

/// The completion handlers share it, so that each signal outlives its coroutine.
struct Group {
  explicit Group(const asio::any_io_executor& executor)
      : wakeup(executor, asio::steady_timer::time_point::max()) {}

  void cancel() {
    for (Job& job : jobs) {
      if (std::exchange(job.can_be_cancelled, false))
        job.signal.emit(asio::cancellation_type::terminal);
    }
  }

  std::deque<Job> jobs;
  std::size_t running = 0;
  asio::steady_timer wakeup;
};

asio::awaitable<void> run_job(Job& job, Turn& turn, std::span<const Tool> tools,
                              const bool& is_cancelled) {
  if (is_cancelled) co_return;
  ToolResult& result = job.result;
  const Tool* tool = find_tool(tools, result.call.name);
  turn.set_result(job.index, "Error: cancelled while this call ran; it may have taken effect.");
  try {
    if (tool == nullptr) throw Error(ErrorKind::not_found, no_such_tool(tools, result.call.name));
    job.can_be_cancelled = !tool->is_exclusive();
    result.content = co_await tool->call(result.call.arguments);
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    if (is_cancelled && error.kind() == ErrorKind::cancelled) co_return;
    result.content = std::string("Error: ") + error.what();
    result.is_error = true;
  }
  job.can_be_cancelled = false;
  turn.set_result(job.index, result.content);
}

}  // namespace

std::size_t end_of_group(const Turn& turn, std::span<const Tool> tools, std::size_t first) {
  const auto is_exclusive = [&](std::size_t index) {
    const Tool* tool = find_tool(tools, turn.calls()[index].name);
    return tool != nullptr && tool->is_exclusive();
  };
  std::size_t end = first + 1;
  while (!is_exclusive(first) && end < turn.calls().size() && !is_exclusive(end)) ++end;
  return end;
}

asio::awaitable<std::vector<ToolResult>> run_group(Turn& turn, std::span<const Tool> tools,
                                                   std::size_t first, std::size_t last,
                                                   const bool& is_cancelled) {
  co_await asio::this_coro::throw_if_cancelled(false);
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto group = std::make_shared<Group>(executor);

  for (std::size_t index = first; index < last; ++index) {
    Job& job = group->jobs.emplace_back();
    job.index = index;
    job.result.call = turn.calls()[index];
    ++group->running;
    const auto on_end = [group](const std::exception_ptr&) {
      if (--group->running == 0) group->wakeup.cancel();
    };
    asio::co_spawn(executor, run_job(job, turn, tools, is_cancelled),
                   asio::bind_cancellation_slot(job.signal.slot(), on_end));
  }
  while (group->running > 0) {
    if (is_cancelled) group->cancel();
    if (group->running == 0) break;
    boost::system::error_code woken;
    co_await group->wakeup.async_wait(asio::redirect_error(asio::use_awaitable, woken));
  }

  std::vector<ToolResult> results;
  for (Job& job : group->jobs) results.push_back(std::move(job.result));
  co_return results;
}

}  // namespace cochat::tools
