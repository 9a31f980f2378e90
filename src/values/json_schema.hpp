#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <string_view>

namespace cochat::values {

/// What the local `$ref` of `schema` points to in `root`, or null.
const boost::json::value* referred_schema(const boost::json::value& schema,
                                          const boost::json::value& root);

/// Adds `label` and `value` to the description of `schema`.
void describe(boost::json::object& schema, std::string_view label, const boost::json::value& value);

/// Where and why `value` does not fit `schema`, as in `$.age: breaks "maximum": 130`, or empty. It
/// knows types, `enum`, `const`, bounds, properties, items, unions, `not` and local references.
/// Other keywords fail nothing, and nor does a schema that takes too long to follow.
std::string misfit(const boost::json::value& value, const boost::json::value& schema);

}  // namespace cochat::values
