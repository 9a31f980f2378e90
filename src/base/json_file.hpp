#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

namespace cochat::inline base {

/// Throws a `std::system_error` if the file cannot be read.
std::string bytes_of_file(const std::string& path);

/// `parse_json()` that also takes comments and trailing commas.
boost::json::value parse_json_with_comments(std::string_view text);

/// `parse_json()` for one line of a file. A mistake has only its column, since the caller knows the
/// line.
boost::json::value parse_json_line(std::string_view line);

}  // namespace cochat::inline base
