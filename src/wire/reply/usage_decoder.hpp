#pragma once

#include <cochat/usage.hpp>
#include <optional>

#include "base/json_access.hpp"

namespace cochat::wire {

/// The first of `places` that holds a count, which is small enough for sums not to overflow.
template <AnyJson Value>
std::optional<std::int64_t> count_in(std::initializer_list<const Value*> places) {
  constexpr std::int64_t largest = std::int64_t{1} << 48;
  for (const Value* place : places) {
    const std::optional<std::int64_t> count = integer_of(place);
    if (count && *count >= 0 && *count <= largest) return count;
  }
  return std::nullopt;
}

/// The usage in a `usage` member with the names of chat completions, unless it is absent or reports
/// nothing.
std::optional<Usage> decode_usage(const JsonNode* value);

}  // namespace cochat::wire
