#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

// A parsed number loses digits and its spelling. So a row holds each as a string of its text, after
// a byte that UTF-8 never has.

namespace cochat::cli {

/// The value of `json`, which must be valid, with its numbers kept as they are written.
boost::json::value parse_keeping_numbers(std::string_view json);
/// Whether `value` is such a number.
bool is_kept_number(const boost::json::value& value);
/// `to_json()` for a value that may hold such numbers.
std::string json_as_written(const boost::json::value& value);

}  // namespace cochat::cli
