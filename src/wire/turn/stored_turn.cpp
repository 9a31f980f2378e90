#include <algorithm>
#include <map>

#include "base/json_access.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

constexpr std::string_view entries_member = "reasoning_details";
constexpr std::string_view entry_type = "cochat.item";

bool is_entry(const json::value& detail) { return text_of(member(&detail, "type")) == entry_type; }

json::object entry_of(const TurnItem& item, const Turn& turn) {
  json::object entry{{"type", entry_type}, {"format", to_string(turn.api)}};
  if (!turn.host.empty()) entry["host"] = turn.host;
  entry["index"] = static_cast<std::int64_t>(item.position);
  if (!item.is_finished) entry["begun"] = true;
  if (item.is_withdrawn) entry["withdrawn"] = true;
  if (!item.binding.empty()) entry["binding"] = item.binding;
  json::object& native = (entry["item"] = item.native).get_object();
  if (item.kind == TurnItem::Kind::text) {
    native["range"] = {static_cast<std::int64_t>(item.begin), static_cast<std::int64_t>(item.end)};
  } else if (item.kind == TurnItem::Kind::call && !native.contains("type")) {
    native["call_id"] = item.id;
  }
  return entry;
}

TurnItem read_entry(const json::value& entry, const Dialect& dialect) {
  const json::value& native = entry.at("item");
  TurnItem item = item_in(dialect, json::object(native.get_object(), json::storage_ptr()),
                          integer_of(member(&entry, "index")).value_or(0));
  item.is_finished = member(&entry, "begun") == nullptr;
  item.is_withdrawn = member(&entry, "withdrawn") != nullptr;
  item.binding = text_of(member(&entry, "binding"));
  const bool has_type = item.native.contains("type");
  const std::span<const json::value> range = items_of(member(&native, "range"));
  if (range.size() == 2 && (item.kind == TurnItem::Kind::text || !has_type)) {
    item.kind = TurnItem::Kind::text;
    item.begin = integer_of(&range.front()).value_or(-1);
    item.end = integer_of(&range.back()).value_or(-1);
    item.native.erase("range");
  } else if (item.kind == TurnItem::Kind::text) {
    item.kind = TurnItem::Kind::reasoning;  // It is no part of the content.
  } else if (!has_type && item.native.erase("call_id") > 0) {
    item.kind = TurnItem::Kind::call;
    item.id = text_of(member(&native, "call_id"));
  }
  return item;
}

}  // namespace

json::object with_stored_turn(json::object members, const Turn& turn) {
  for (const TurnItem& item : turn.items) {
    array_in(members[entries_member]).push_back(entry_of(item, turn));
  }
  return members;
}

Turn take_stored_turn(json::object& members) {
  Turn turn;
  json::value* details = members.if_contains(entries_member);
  if (std::ranges::none_of(items_of(details), is_entry)) return turn;
  json::array& entries = details->get_array();
  std::multimap<std::size_t, TurnItem> by_position;
  for (const json::value& entry : entries) {
    const Dialect* dialect = dialect_named(text_of(member(&entry, "format")));
    const json::value* native = member(&entry, "item");
    if (!is_entry(entry) || dialect == nullptr || native == nullptr || !native->is_object())
      continue;
    const std::string_view host = text_of(member(&entry, "host"));
    if (!can_join(turn, dialect->api, host)) {
      turn.host.clear();
      by_position.clear();
    }
    turn.api = dialect->api;
    if (!host.empty()) turn.host = host;
    TurnItem item = read_entry(entry, *dialect);
    const std::size_t position = item.position;
    by_position.emplace(position, std::move(item));
  }
  for (auto& [position, item] : by_position) turn.items.push_back(std::move(item));
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_entry), entries.end());
  if (entries.empty()) members.erase(entries_member);
  return turn;
}

}  // namespace cochat::wire
