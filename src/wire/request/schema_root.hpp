#pragma once

#include <boost/json/fwd.hpp>

namespace cochat::wire {

/// Gives the schema of a tool's arguments the root that every provider takes: `type: object`, with
/// `properties` and no union. A union's properties are merged, and only what every branch requires
/// is required. Returns whether the schema still allows no more than it did.
bool make_root_an_object(boost::json::object& schema);

}  // namespace cochat::wire
