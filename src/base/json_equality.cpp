#include "base/json_equality.hpp"

#include <algorithm>
#include <boost/json/value.hpp>

#include "base/text.hpp"

namespace cochat::inline base {

bool are_equal(const json::value& a, const json::value& b) noexcept {
  if (a.is_object() && b.is_object()) return are_equal(a.get_object(), b.get_object());
  if (!a.is_array() || !b.is_array()) return a == b;
  return std::ranges::equal(
      a.get_array(), b.get_array(),
      [](const json::value& one, const json::value& other) { return are_equal(one, other); });
}

bool are_equal(const json::object& a, const json::object& b) noexcept {
  return std::ranges::equal(
      a, b, [&](const json::key_value_pair& one, const json::key_value_pair& beside) {
        const json::value* other =
            is_same_name(one.key(), beside.key()) ? &beside.value() : b.if_contains(one.key());
        return other != nullptr && are_equal(one.value(), *other);
      });
}

}  // namespace cochat::inline base
