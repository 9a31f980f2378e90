#pragma once

#include <boost/json/value.hpp>
#include <string_view>

#include "base/text.hpp"

namespace cochat::mcp {

/// Calls `visit(keyword, name, inner)` for each schema directly inside `schema`. `name` is its key,
/// where the keyword holds a map. Data, such as a `default`, is no schema whatever it looks like.
template <class Object, class Visit>
void for_each_subschema(Object& schema, Visit visit) {
  for (auto& each : schema) {
    const std::string_view keyword = each.key();
    const auto offer = [&](std::string_view name, auto& value) {
      if (value.is_object()) visit(keyword, name, value.get_object());
    };
    auto& value = each.value();
    if (is_one_of(keyword, {"properties", "patternProperties", "dependentSchemas", "dependencies",
                            "$defs", "definitions"})) {
      if (!value.is_object()) continue;
      for (auto& named : value.get_object()) offer(named.key(), named.value());
    } else if (is_one_of(keyword,
                         {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
                          "additionalProperties", "unevaluatedProperties", "propertyNames", "oneOf",
                          "anyOf", "allOf", "not", "if", "then", "else"})) {
      offer("", value);
      if (!value.is_array()) continue;
      for (auto& item : value.get_array()) offer("", item);
    }
  }
}

}  // namespace cochat::mcp
