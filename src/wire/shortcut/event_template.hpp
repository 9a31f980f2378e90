#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wire/shortcut/destination.hpp"

namespace cochat::wire {

/// The text of an event, with holes. Any text that fits it decodes to the same but for the
/// values in the holes, so only those need reading.
class EventTemplate {
 public:
  static constexpr std::size_t max_size = 4096;
  static constexpr std::size_t max_holes = 96;

  struct Hole {
    std::uint16_t begin;
    std::uint16_t end;
    Scalar::Type type;
    bool is_open;  ///< Otherwise it counts as a part of the text.
    std::span<const Destination> destinations;
  };

  /// Room for what is in the open holes of one event. It needs no clearing.
  struct Values {
    std::array<ScalarValue, max_holes> holes;
    std::array<char, max_size> scratch;
  };

  EventTemplate() = default;
  EventTemplate(const EventTemplate&) = delete;
  EventTemplate& operator=(const EventTemplate&) = delete;

  /// Becomes the data of an event, with these holes.
  void assign(std::string_view data, std::vector<Hole> holes);
  std::string_view text() const noexcept { return text_; }

  /// The size of what fits at the start of `input`, or 0. That must be at most `max_size` long.
  std::size_t match(std::string_view input, Values& values) const;
  /// Puts the values of a match in their destinations.
  void fill(const Values& values, DecodedEvent& decoded) const;

  /// Takes the holes of `other`, all closed. It needs `retrace()` next.
  void close_holes_of(const EventTemplate& other);
  /// Opens the holes in which a match of that other template differs from this text. It needs
  /// `retrace()` next too.
  void open_where_different(const Values& values);
  /// Becomes `text`, in which lies such a match.
  void retrace(std::string_view text, const Values& values);

 private:
  /// Some of the text, and the open hole that follows it unless it is the last. With many streams,
  /// each cache line that an event touches is a miss, so it repeats what it needs of the hole.
  struct Step {
    std::uint16_t begin;
    std::uint16_t size;
    bool has_hole;
    Scalar::Type type;
    std::span<const Destination> destinations;
  };

  void plan_steps();

  std::vector<Step> steps_;
  std::string text_;
  std::vector<Hole> holes_;
};

}  // namespace cochat::wire
