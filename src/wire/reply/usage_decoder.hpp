#pragma once

#include <boost/json/value.hpp>
#include <cochat/usage.hpp>
#include <optional>

namespace cochat::wire {

/// The first of `places` that holds a count, which is small enough for sums not to overflow.
std::optional<std::int64_t> count_in(std::initializer_list<const boost::json::value*> places);

/// The usage in a `usage` member with the names of chat completions, unless it is absent or reports
/// nothing.
std::optional<Usage> decode_usage(const boost::json::value* value);

}  // namespace cochat::wire
