#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "wire/turn/turn_builder.hpp"

namespace cochat::wire::gemini {

/// What is kept of a candidate's text for the citations, which come last.
struct CitedText {
  void add(std::string_view piece) {
    if (text.size() < std::size_t{1} << 20) text += piece;  // Several times Gemini's longest.
  }
  /// Says that what follows is no more of the same part.
  void end_part() {
    if (part_starts.back() != text.size() && part_starts.size() < 64)
      part_starts.push_back(text.size());
  }

  std::string text;
  std::vector<std::size_t> part_starts{0};
};

/// Adds an annotation, in the form of chat completions, for each source that the members of a
/// candidate cite.
void add_citations(const json::object& members, const CitedText& content, TurnBuilder& turn);

}  // namespace cochat::wire::gemini
