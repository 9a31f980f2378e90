#include "values/members.hpp"

namespace cochat::values {
namespace {

/// As `member()`, which would search all of a large object for each small piece.
const json::value* held_member(const json::value& held, std::string_view name) {
  const json::value* value = held.get_object().if_contains(name);
  return value != nullptr && !value->is_null() ? value : nullptr;
}

/// Whether `later` is more of the last item of the array `name`.
bool continues_item(const json::value& held, std::string_view name, const json::value& later) {
  if (!held.is_object() || !later.is_object()) return false;
  const auto same = [&](std::string_view key) {
    const json::value* a = held_member(held, key);
    const json::value* b = member(&later, key);
    return a == nullptr || b == nullptr ? a == b : *a == *b;
  };
  // Encrypted items are whole: appending one to another would spoil both.
  if (!same("type") ||
      (held_member(held, "data") != nullptr && member(&later, "data") != nullptr)) {
    return false;
  }
  if (name == "thinking_blocks")
    return text_of(held_member(held, "signature")).empty();  // LiteLLM.
  return name == "reasoning_details" && same("index");
}

bool is_piece_of_text(std::string_view name) {
  return is_one_of(name,
                   {"text", "summary", "transcript", "data", "arguments", "input", "thinking"});
}

void merge_member(json::value& held, std::string_view name, const json::value& later) {
  if (replaces(held, name, later)) {
    held = later;
  } else if (later.is_object()) {
    merge_members(held.get_object(), later.get_object());
  } else if (later.is_array()) {
    json::array& items = array_in(held);
    for (const json::value& item : later.get_array()) {
      if (!items.empty() && continues_item(items.back(), name, item)) {
        merge_members(items.back().get_object(), item.get_object());
      } else {
        items.push_back(item);
      }
    }
  } else if (later.is_string()) {
    held.get_string().append(later.get_string());
  }
}

}  // namespace

std::optional<std::size_t> place_of_only_piece(const json::object& members) {
  if (members.size() != 1) return std::nullopt;
  const std::span<const json::value> items = items_of(&members.begin()->value());
  if (items.size() != 1 || !continues_item(items[0], members.begin()->key(), items[0]))
    return std::nullopt;
  std::optional<std::size_t> place;
  const json::object& item = items[0].get_object();
  for (const json::key_value_pair& each : item) {
    const bool is_piece = each.value().is_string() && is_piece_of_text(each.key());
    if (each.value().is_structured() || (is_piece && place)) return std::nullopt;
    if (is_piece) place = &each - item.begin();
  }
  return place;
}

bool replaces(const json::value& held, std::string_view name, const json::value& later) {
  if (later.is_null() || later.is_array() || (later.is_object() && held.is_object())) return false;
  if (!later.is_string() || !held.is_string()) return true;
  return !later.get_string().empty() && !is_piece_of_text(name);
}

void merge_members(json::object& held, const json::object& later) {
  for (const auto& [name, value] : later) merge_member(held[name], name, value);
}

}  // namespace cochat::values
