#pragma once

#include <array>
#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace cochat::protocol {

/// Where an event may differ from another without changing more of its chunk than one text.
struct EventLayout {
  enum class Kind : unsigned char { none, content, reasoning, arguments };

  /// The inside of a JSON string.
  struct Hole {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool is_text = false;  ///< Otherwise the decoder ignores it.
  };

  std::span<const Hole> holes() const noexcept { return {all_holes.data(), hole_count}; }

  Kind kind = Kind::none;  ///< What the text is.
  std::size_t hole_count = 0;
  /// Not 0 if the event is a head with all of the chunk's id, model and the like, and then a tail
  /// with its choice. Any such head and any such tail make an event together.
  std::size_t head_size = 0;
  std::array<Hole, 4> all_holes;
};

/// The layout of an event that was fully decoded, without repair, from `text` through `json` to
/// `chunk`. None if an event like it could give anything but that chunk with another text.
std::optional<EventLayout> find_layout(std::string_view text, const boost::json::value& json,
                                       const ChatChunk& chunk);

}  // namespace cochat::protocol
