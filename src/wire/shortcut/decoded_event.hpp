#pragma once

#include <array>
#include <cochat/chunk.hpp>
#include <cstdint>
#include <optional>
#include <string>

namespace cochat::wire {

/// What one event says by itself, before the events ahead of it give that a meaning. Each dialect
/// decides what it keeps in which member.
struct DecodedEvent {
  ChatChunk chunk;
  int kind = 0;
  detail::SmallText piece;  ///< More of a text.
  std::string owner;        ///< The id of the call or item that has that text.
  std::array<std::optional<std::int64_t>, 2> indexes;  ///< As the server numbers them.
  std::string label;  ///< A text that it keeps for later events. It is never a hole.

  bool operator==(const DecodedEvent&) const = default;
};

}  // namespace cochat::wire
