#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/tool.hpp>
#include <string>
#include <string_view>

namespace cochat {
namespace tools {

/// The object in a call's arguments. Throws an `OutputError` that quotes them if there is none.
boost::json::object parse_arguments(std::string_view arguments);

/// The texts in what a handler gave, with a line for each.
std::string text_of_output(const Message& output);

}  // namespace tools

struct detail::ToolAccess {
  /// The handler's work, which has not started. Throws if the arguments do not fit.
  static boost::asio::awaitable<Message> prepare(const Tool& tool, const ToolCall& call) {
    return tool.handler_(tools::parse_arguments(call.arguments), call);
  }
};

}  // namespace cochat
