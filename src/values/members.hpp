#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string_view>

#include "base/json_access.hpp"

namespace cochat::values {

/// Merges members of a delta, which are pieces: arrays and texts grow, and the rest is replaced.
void merge_members(json::object& held, const json::object& later);

/// Whether that puts `later` in the place of `held`, the member `name`.
bool replaces(const json::value& held, std::string_view name, const json::value& later);

/// If `members` are one list of one item, and to merge them a second time would only append one
/// text of that item, this gives the text's place among the item's members. OpenRouter mirrors each
/// piece of reasoning so.
std::optional<std::size_t> place_of_only_piece(const json::object& members);

/// Of the members not modelled, those that providers want back: their signed thoughts, and
/// what makes a call a custom one.
inline json::object signatures_in(const json::object& extra) {
  json::object kept;
  for (const auto& [name, value] : extra) {
    if (is_one_of(name, {"reasoning_details", "extra_content", "thought_signature",
                         "reasoning_opaque", "thinking_blocks", "thinking_signature", "custom"}) ||
        (name == "type" && value == "custom") || (name == "reasoning_content" && value == "")) {
      kept[name] = value;
    } else if (name == "function" && value.is_object()) {
      json::object nested = signatures_in(value.get_object());
      if (!nested.empty()) kept[name] = std::move(nested);
    }
  }
  return kept;
}

/// DeepSeek wants back even a `reasoning_content` that was empty, so that one is kept among a
/// message's other members. It must go once there is reasoning, which it would replace.
inline bool has_blank_reasoning(const json::object& extra) noexcept {
  const json::value* text = extra.empty() ? nullptr : extra.if_contains("reasoning_content");
  return text != nullptr && text->is_string() && text->get_string().empty();
}

inline void erase_blank_reasoning(json::object& extra) noexcept {
  if (has_blank_reasoning(extra)) extra.erase("reasoning_content");
}

}  // namespace cochat::values
