#pragma once

#include <boost/json/value.hpp>
#include <cochat/message.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "wire/dialect.hpp"

// Responses and Messages want a turn back whole and in order, which content, reasoning and calls
// cannot express. So each item or block travels in the message as an entry. That of a text has its
// `range` of bytes in the content in place of the text, and that of a call has no arguments.

namespace cochat::wire {

inline constexpr std::string_view chat_format = "chat";
inline constexpr std::string_view responses_format = "responses";
inline constexpr std::string_view messages_format = "messages";
/// The member of a message's `extra` that holds the entries, since clients know to send it back.
inline constexpr std::string_view entries_member = "reasoning_details";
/// What stands between the texts of two items.
inline constexpr std::string_view blank_line = "\n\n";

boost::json::object make_entry(std::string_view format, std::string_view host, std::size_t position,
                               boost::json::object item);

/// The id of the call that an entry's `item` stands for, if it stands for one.
std::optional<std::string_view> call_id_in(const boost::json::object& item);

/// Marks `item` as the text between two offsets of the content.
void set_range(boost::json::object& item, std::size_t begin, std::size_t end);

/// One item of a turn to send. It is a text, a call or neither.
struct TurnItem {
  boost::json::object members;  ///< What was carried, which may be nothing.
  std::optional<std::string_view> text = {};
  const ToolCall* call = nullptr;
  bool has_rest = false;  ///< Whether the message's parts and refusal follow this text.
};

/// An assistant's turn. It points into the message.
struct CarriedTurn {
  std::vector<TurnItem> items;
  bool is_whole = false;  ///< Whether these are all the items that came, as they came.
};

/// The items of `message` in their order, if it has entries for this dialect and host that still
/// fit it. Otherwise the reasoning among them, its content, and its calls.
CarriedTurn unpack_turn(const Message& message, std::string_view format, const RequestStyle& style);

/// Takes the entries out of `message`, and with them any reasoning that they stand for.
void drop_carried_turn(Message& message);

}  // namespace cochat::wire
