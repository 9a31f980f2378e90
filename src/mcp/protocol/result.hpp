#pragma once

#include <boost/json/value.hpp>
#include <cochat/message.hpp>
#include <string>

#include "base/namespaces.hpp"

namespace cochat::mcp {

/// What the model gets of a call's result: `content`, or `parts` if it has images. An error is only
/// text, and sets `is_error`.
Message output_of(const json::object& result);

/// One line for the `params` of a progress notification.
std::string progress_text(const json::object& params);

}  // namespace cochat::mcp
