#pragma once

#include <boost/json/value.hpp>

#include "base/namespaces.hpp"

namespace cochat::mcp {

/// A tool's schema without the shapes for which a provider refuses the whole request. It takes all
/// the arguments that `schema` does, and perhaps more. Throws an `Error` of kind `malformed` if the
/// arguments cannot be an object.
json::object schema_for_model(json::object schema);

}  // namespace cochat::mcp
