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

asio::awaitable<std::string> text_of_call(detail::ToolHandler handler, ToolCall call,
                                          std::shared_ptr<detail::CallChannel> channel) {
  Message output = co_await detail::ToolAccess::prepare(handler, std::move(call), channel);
  co_return output.parts.empty() ? std::move(output.content) : values::text_of_message(output);
}

/// Runs a call outside a loop, under its idle timeout.
async_generator<std::string> watched_call(detail::ToolHandler handler, ToolCall call,
                                          std::chrono::milliseconds timeout) {
  const GeneratorControl self = co_await this_generator;
  const auto channel = std::make_shared<detail::CallChannel>();
  channel->deadline.start(Timeouts::never, timeout, Clock::now());
  bool has_timed_out = false;
  async::Watchdog watchdog(self.executor(), [&] {
    const Clock::time_point now = Clock::now();
    const Clock::time_point due = channel->deadline.due(now);
    has_timed_out = now >= due;
    if (has_timed_out) return self.expire_at(now);
    watchdog.expire_at(due);
    watchdog.start();
  });
  watchdog.expire_at(after(Clock::now(), timeout));
  watchdog.start();
  std::string text;
  try {
    text = co_await text_of_call(std::move(handler), std::move(call), channel);
  } catch (...) {
    if (has_timed_out) throw ToolError(channel->deadline.describe());
    throw;
  }
  co_yield std::move(text);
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
  ToolCall call("", definition_.name, std::move(arguments));
  if (idle_timeout_ == Timeouts::never) return text_of_call(handler_, std::move(call), nullptr);
  return async::only_item(watched_call(handler_, std::move(call), idle_timeout_));
}

}  // namespace cochat
