#include "wire/turn/carried_turn.hpp"

#include <algorithm>
#include <map>

#include "base/json_access.hpp"
#include "values/carried_item.hpp"

namespace cochat::wire {
namespace {

struct Entry {
  const json::object* item;

  std::string_view type() const { return text_of(member(*item, "type")); }
};

using Entries = std::multimap<std::int64_t, Entry>;  // By position.

Entries entries_for(const Message& message, std::string_view format, std::string_view host) {
  Entries entries;
  for (const json::value& entry : items_of(member(message.extra, entries_member))) {
    const json::value* item = member(&entry, "item");
    const bool is_ours = values::is_carried_item(entry) &&
                         text_of(member(&entry, "format")) == format &&
                         is_one_of(text_of(member(&entry, "host")), {"", host});
    if (!is_ours || item == nullptr || !item->is_object()) continue;
    entries.emplace(integer_of(member(&entry, "index")).value_or(0), Entry{&item->get_object()});
  }

  return entries;
}

/// The text of `range`, if it is what follows `done` in `content`. Moves `done` past it.
std::optional<std::string_view> take_range(const json::value* range, std::string_view content,
                                           std::size_t& done) {
  const auto ends = items_of(range);
  if (ends.size() != 2) return std::nullopt;
  const auto begin = static_cast<std::size_t>(integer_of(&ends.front()).value_or(-1));
  const auto end = static_cast<std::size_t>(integer_of(&ends.back()).value_or(-1));
  if (begin == end) return "";
  if (begin < done || begin > end || end > content.size()) return std::nullopt;
  const bool splits_character = end < content.size() && (content[end] & 0xC0) == 0x80;
  if (splits_character || !is_one_of(content.substr(done, begin - done), {"", blank_line})) {
    return std::nullopt;
  }
  done = end;
  return content.substr(begin, end - begin);
}

std::optional<CarriedTurn> as_it_came(const Message& message, const Entries& entries) {
  CarriedTurn turn{{}, true};
  std::size_t done = 0;
  auto call = message.tool_calls.begin();
  for (const auto& [position, entry] : entries) {
    turn.is_whole = turn.is_whole && position == std::ssize(turn.items);
    TurnItem& item = turn.items.emplace_back(TurnItem{*entry.item});
    if (is_one_of(entry.type(), {"text", "message"}) && item.members.contains("range")) {
      item.text = take_range(member(*entry.item, "range"), message.content, done);
      if (!item.text) return std::nullopt;
      item.members.erase("range");
    } else if (const std::optional<std::string_view> id = call_id_in(*entry.item)) {
      if (call == message.tool_calls.end() || call->id != *id) return std::nullopt;
      item.call = &*call++;
    }
  }
  if (done != message.content.size() || call != message.tool_calls.end() ||
      !message.parts.empty()) {
    return std::nullopt;
  }
  if (!message.refusal.empty()) {  // No entry says where it stood.
    const auto is_call = [](const TurnItem& item) { return item.call != nullptr; };
    turn.items.insert(std::ranges::find_if(turn.items, is_call), {{}, "", nullptr, true});
    turn.is_whole = false;
  }
  return turn;
}

}  // namespace

json::object make_entry(std::string_view format, std::string_view host, std::size_t position,
                        json::object item) {
  json::object entry{{"type", values::carried_item_type}, {"format", format}};
  if (!host.empty()) entry["host"] = host;
  entry["index"] = static_cast<std::int64_t>(position);
  entry["item"] = std::move(item);
  return entry;
}

std::optional<std::string_view> call_id_in(const json::object& item) {
  const std::string_view type = text_of(member(item, "type"));
  if (!is_one_of(type, {"tool_use", "function_call"})) return std::nullopt;
  return text_of(member(item, type == "tool_use" ? "id" : "call_id"));
}

void set_range(json::object& item, std::size_t begin, std::size_t end) {
  item["range"] = json::array{static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end)};
}

CarriedTurn unpack_turn(const Message& message, std::string_view format,
                        const RequestStyle& style) {
  Entries entries;
  if (style.sends_carried_turns) entries = entries_for(message, format, style.host);
  if (std::optional<CarriedTurn> turn = as_it_came(message, entries)) return std::move(*turn);

  CarriedTurn turn;
  for (const auto& [position, entry] : entries) {
    if (is_one_of(entry.type(), {"reasoning", "thinking", "redacted_thinking"})) {
      turn.items.push_back({*entry.item});
    }
  }
  turn.items.push_back({{}, message.content, nullptr, true});
  for (const ToolCall& call : message.tool_calls) turn.items.push_back({{}, std::nullopt, &call});
  return turn;
}

void drop_carried_turn(Message& message) {
  json::value* details = message.extra.if_contains(entries_member);
  if (std::ranges::none_of(items_of(details), values::is_carried_item)) return;
  json::array& entries = details->get_array();
  const auto may_be_reasoning = [](const json::value& entry) {
    const json::value* item = member(&entry, "item");
    return values::is_carried_item(entry) && member(item, "range") == nullptr &&
           !(item != nullptr && item->is_object() && call_id_in(item->get_object()));
  };
  if (std::ranges::any_of(entries, may_be_reasoning)) message.reasoning.clear();
  entries.erase(std::remove_if(entries.begin(), entries.end(), values::is_carried_item),
                entries.end());
  if (entries.empty()) message.extra.erase(entries_member);
}

}  // namespace cochat::wire
