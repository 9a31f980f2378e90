#pragma once

#include <boost/json/value.hpp>
#include <cochat/usage.hpp>
#include <optional>

namespace cochat::protocol {

/// The usage in a `usage` member, unless it is absent or reports nothing.
std::optional<Usage> decode_usage(const boost::json::value* value);

}  // namespace cochat::protocol
