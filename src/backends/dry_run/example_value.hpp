#pragma once

#include <boost/json/value.hpp>
#include <string_view>

namespace cochat::dry_run {

/// A small value that fits a JSON Schema, with `text` for its free strings. Patterns are not
/// honoured. Throws an `Error` of kind `invalid_request` if the schema has no small value.
boost::json::value example_value(const boost::json::object& schema, std::string_view text);

}  // namespace cochat::dry_run
