#pragma once

#include <boost/json/fwd.hpp>
#include <string>

namespace cochat::values {

/// What the local `$ref` of `schema` points to in `root`, or null.
const boost::json::value* referred_schema(const boost::json::value& schema,
                                          const boost::json::value& root);

/// Where and why `value` does not fit `schema`, as in `$.age: breaks "maximum": 130`, or empty. It
/// knows types, `enum`, `const`, bounds, properties, items, unions and local references. Other
/// keywords fail nothing, and nor does a schema that takes too long to follow.
std::string misfit(const boost::json::value& value, const boost::json::value& schema);

}  // namespace cochat::values
