#pragma once

#include <boost/json/value.hpp>
#include <string_view>

namespace cochat::inline base {

/// `parse_json()` for one line of a file. A mistake has only its column, since the caller knows the
/// line.
boost::json::value parse_json_line(std::string_view line);

}  // namespace cochat::inline base
