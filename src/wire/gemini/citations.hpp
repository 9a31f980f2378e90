#pragma once

#include <boost/json/value.hpp>
#include <string_view>

#include "wire/turn/turn_builder.hpp"

namespace cochat::wire::gemini {

/// Adds an annotation, in the form of chat completions, for each source that the members of a
/// candidate cite. `content` is its text.
void add_citations(const json::object& members, std::string_view content, TurnBuilder& turn);

}  // namespace cochat::wire::gemini
