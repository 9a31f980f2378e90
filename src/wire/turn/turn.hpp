#pragma once

#include <cochat/message.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "wire/dialect.hpp"

namespace cochat::wire {

/// What stands between the texts of two items.
inline constexpr std::string_view blank_line = "\n\n";

/// Appends `text`, unless it is empty, with a blank line after what is there.
inline void add_paragraph(std::string& whole, std::string_view text) {
  if (!text.empty()) whole.append(whole.empty() ? "" : blank_line).append(text);
}

/// The item that `native` is in `dialect`.
TurnItem item_in(const Dialect& dialect, json::object native, std::size_t position = 0);

/// Whether the message's content and calls say nothing of it.
inline bool is_opaque(const TurnItem& item) noexcept {
  return item.kind != TurnItem::Kind::text && item.kind != TurnItem::Kind::call;
}

/// Whether items of this dialect and host can stand beside those of `turn`.
inline bool can_join(const Turn& turn, Api api, std::string_view host) noexcept {
  return turn.api == api && (turn.host.empty() || host.empty() || turn.host == host);
}

// In the JSON of chat completions, a turn is stored as entries in `reasoning_details`, since
// clients know to send that back. Saved chats and wrappers hold them, so the form can only grow:
//
//   {"type": "cochat.item", "format": DIALECT, "host": HOST, "index": POSITION, "item": NATIVE}
//
// The item of a text also has its `range` in the content. A text or call that the provider did not
// write has no `type`, but only that range or a `call_id`. An unfinished one has `"begun": true`,
// one that a chunk takes back `"withdrawn": true`, and reasoning may have its `binding`.

/// `members` with the entries of `turn`.
json::object with_stored_turn(json::object members, const Turn& turn);
/// Takes the entries out of `members`. If they are of several dialects or hosts, the last counts.
Turn take_stored_turn(json::object& members);

/// One item of a turn to send. It is a text, a call or neither.
struct SentItem {
  json::object members;  ///< What the provider wants back, which may be nothing.
  std::optional<std::string_view> text = {};
  const ToolCall* call = nullptr;
  bool has_rest = false;  ///< Whether the message's parts and refusal follow this text.
};

/// An assistant's turn. It points into the message.
struct SentTurn {
  std::vector<SentItem> items;
  bool is_whole = false;  ///< Whether these are all the items that came, as they came.
};

/// The items of `message` in their order, if they still fit it. Otherwise the reasoning among them,
/// its content, and its calls.
SentTurn turn_to_send(const Message& message);

}  // namespace cochat::wire
