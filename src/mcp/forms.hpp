#pragma once

#include <boost/asio/awaitable.hpp>
#include <string_view>

#include "mcp/context.hpp"

namespace cochat::mcp {

/// Asks the program about the `params` of an `elicitation/create`.
asio::awaitable<json::object> fill_in_form(const Context& context, json::object params);
/// Whether a server's request is for a form that the program can be asked about.
bool is_fillable(const Context& context, std::string_view method, const json::object& params);

}  // namespace cochat::mcp
