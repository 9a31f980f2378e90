#include <cochat/json.hpp>
#include <cochat/options.hpp>
#include <cochat/output_error.hpp>
#include <cochat/text.hpp>
#include <cochat/tool.hpp>

#include "async/single.hpp"
#include "async/watchdog.hpp"
#include "base/text.hpp"
#include "tools/outbox.hpp"
#include "tools/tool_access.hpp"
#include "values/view.hpp"

namespace cochat {
namespace {

/// Runs a call outside a loop, under its idle timeout. Its progress goes nowhere.
async_generator<Message> watched_call(Tool tool, ToolCall call) {
  const GeneratorControl self = co_await this_generator;
  const auto channel = std::make_shared<detail::CallChannel>(
      call, true, std::make_shared<tools::Outbox>(self.executor()), nullptr);
  channel->outbox->close();
  channel->deadline.start(Timeouts::never, tool.idle_timeout(), Clock::now());
  bool has_timed_out = false;
  async::Watchdog watchdog(self.executor(), [&] {
    const Clock::time_point now = Clock::now();
    const Clock::time_point due = channel->deadline.due(now);
    has_timed_out = now >= due;
    if (has_timed_out) return self.expire_at(now);
    watchdog.expire_at(due);
    watchdog.start();
  });
  watchdog.expire_at(channel->deadline.due(Clock::now()));
  watchdog.start();
  Message output;
  try {
    output = co_await detail::ToolAccess::prepare(tool, call, channel);
  } catch (...) {
    if (has_timed_out) throw ToolError(channel->deadline.describe());
    throw;
  }
  co_yield std::move(output);
}

asio::awaitable<std::string> text_of_call(Tool tool, ToolCall call) {
  asio::awaitable<Message> work =
      tool.idle_timeout() == Timeouts::never
          ? detail::ToolAccess::prepare(tool, call, nullptr)
          : async::only_item(watched_call(std::move(tool), std::move(call)));
  Message output = co_await std::move(work);
  co_return output.parts.empty() ? std::move(output.content) : values::text_of_message(output);
}

}  // namespace

json::object tools::parse_arguments(std::string_view arguments) {
  if (trimmed(arguments).empty()) return {};  // Some servers send that for `{}`.
  std::string problem = "the arguments are not a JSON object";
  try {
    json::value json = parse_json(arguments);
    if (json.is_object()) return std::move(json.get_object());
  } catch (const Error& error) {
    problem = problem + " (" + error.what() + ")";
  }
  throw OutputError(OutputError::mismatch, problem + ": " + printable(arguments.substr(0, 500)),
                    "$");
}

asio::awaitable<std::string> Tool::call(std::string arguments) const {
  return text_of_call(*this, ToolCall("", definition_.name, std::move(arguments)));
}

}  // namespace cochat
