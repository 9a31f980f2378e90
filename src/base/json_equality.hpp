#pragma once

#include <boost/json/fwd.hpp>

namespace cochat::inline base {

// What `==` says. That of Boost 1.81 copies each member that it compares, at every depth.

bool are_equal(const boost::json::value& a, const boost::json::value& b) noexcept;
bool are_equal(const boost::json::object& a, const boost::json::object& b) noexcept;

}  // namespace cochat::inline base
