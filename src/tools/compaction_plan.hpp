#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "values/view.hpp"

namespace cochat::tools {

/// A history is never made to fit in less than this many estimated tokens.
inline constexpr std::int64_t least_room = 256;

/// How a view is to shrink.
struct CompactionPlan {
  /// Plans for the history at `places` to take at most `wanted` estimated tokens, and after a
  /// summary about half of that.
  CompactionPlan(std::span<const Message> chat, values::Places places, std::int64_t wanted);

  bool changes_anything() const { return cut || !sent_bytes.empty(); }

  values::Places view;
  values::Places fixed;  ///< The instructions and the running task.
  std::int64_t room;
  std::map<std::size_t, std::size_t> sent_bytes;  ///< For the messages to cut, by their places.
  std::optional<std::size_t> cut;  ///< The index in `view` before which a summary goes.
};

/// The `sent_bytes` that `summary` needs in order to leave room for anything else, if any.
std::optional<std::size_t> bytes_for_summary(const Message& summary, std::int64_t room);

}  // namespace cochat::tools
