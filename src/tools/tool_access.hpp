#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/tool.hpp>
#include <string>
#include <string_view>

namespace cochat {
namespace tools {

/// The object in a call's arguments. Throws an `OutputError` that quotes them if there is none.
boost::json::object parse_arguments(std::string_view arguments);

}  // namespace tools

struct detail::ToolAccess {
  /// The handler's work, which has not started. Throws if the arguments do not fit.
  static boost::asio::awaitable<Message> prepare(const ToolHandler& handler, ToolCall call,
                                                 const std::shared_ptr<CallChannel>& channel) {
    ToolContext context(std::move(call));
    context.channel_ = channel;
    return handler(tools::parse_arguments(context.arguments), context);
  }

  static const ToolHandler& handler_of(const Tool& tool) noexcept { return tool.handler_; }

  /// Null outside a loop, and after the call.
  static std::shared_ptr<CallChannel> channel_of(const ToolContext& context) {
    return context.channel_.lock();
  }
};

}  // namespace cochat
