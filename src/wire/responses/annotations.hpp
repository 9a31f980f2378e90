#pragma once

#include <algorithm>

#include "base/json_access.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::wire::responses {

/// The parts of a message go back as one text. This gives `members` their annotations, with the
/// offsets that they have in it.
void join_annotations(const AnyJson auto* parts, json::object& members) {
  std::int64_t characters = 0;
  for (const auto& part : items_of(parts)) {
    for (const auto& annotation : items_of(member(&part, "annotations"))) {
      json::value& moved = array_in(members["annotations"]).emplace_back(copy_of(annotation));
      for (const std::string_view name : {"start_index", "end_index", "index"}) {
        if (const auto offset = count_in({member(&annotation, name)}))
          moved.at(name) = *offset + characters;
      }
    }
    characters += std::ranges::count_if(text_of(member(&part, "text")),
                                        [](char c) { return (c & 0xC0) != 0x80; });
  }
}

}  // namespace cochat::wire::responses
