#include "wire/turn/turn.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cochat::wire {
namespace {

/// The text of `item`, if it is what follows `done` in `content`. Moves `done` past it.
std::optional<std::string_view> take_text(const TurnItem& item, std::string_view content,
                                          std::size_t& done) {
  if (item.begin == item.end) return "";
  if (item.begin < done || item.begin > item.end || item.end > content.size()) return std::nullopt;
  const bool splits_character = item.end < content.size() && (content[item.end] & 0xC0) == 0x80;
  if (splits_character || !is_one_of(content.substr(done, item.begin - done), {"", blank_line})) {
    return std::nullopt;
  }
  done = item.end;
  return content.substr(item.begin, item.end - item.begin);
}

std::optional<SentTurn> as_it_came(const Message& message) {
  SentTurn turn{{}, true};
  std::size_t done = 0;
  auto call = message.tool_calls.begin();
  for (const TurnItem& item : message.turn.items) {
    turn.is_whole = turn.is_whole && item.position == turn.items.size();
    SentItem& sent = turn.items.emplace_back(SentItem{item.native});
    if (item.kind == TurnItem::Kind::text) {
      sent.text = take_text(item, message.content, done);
      if (!sent.text) return std::nullopt;
    } else if (item.kind == TurnItem::Kind::call) {
      if (call == message.tool_calls.end() || call->id != item.id) return std::nullopt;
      sent.call = &*call++;
    }
  }
  if (done != message.content.size() || call != message.tool_calls.end() ||
      !message.parts.empty()) {
    return std::nullopt;
  }
  if (!message.refusal.empty()) {  // No item says where it stood.
    const auto is_call = [](const SentItem& item) { return item.call != nullptr; };
    turn.items.insert(std::ranges::find_if(turn.items, is_call), {{}, "", nullptr, true});
    turn.is_whole = false;
  }
  return turn;
}

}  // namespace

TurnItem item_in(const Dialect& dialect, json::object native, std::size_t position) {
  TurnItem item;
  if (dialect.describe_item != nullptr) dialect.describe_item(native, item);
  item.position = position;
  item.native = std::move(native);
  return item;
}

SentTurn turn_to_send(const Message& message) {
  if (std::optional<SentTurn> turn = as_it_came(message)) return std::move(*turn);
  SentTurn turn;
  for (const TurnItem& item : message.turn.items) {
    if (item.kind == TurnItem::Kind::reasoning) turn.items.push_back({item.native});
  }
  turn.items.push_back({{}, message.content, nullptr, true});
  for (const ToolCall& call : message.tool_calls) turn.items.push_back({{}, std::nullopt, &call});
  return turn;
}

}  // namespace cochat::wire
