#pragma once

#include <cochat/message.hpp>
#include <span>
#include <vector>

#include "wire/request/borrowed_json.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::messages {

/// A request's `system` and `messages`. It points into the messages that it was made of.
struct Conversation {
  boost::json::array system;
  std::vector<BorrowedJson> messages;
  /// Whether it ends in the middle of a turn of calls that did not begin with thinking.
  bool continues_without_thinking = false;
};

Conversation encode_conversation(std::span<const Message> messages, const RequestStyle& style,
                                 const Unsupported& unsupported);

/// The block `call` with `arguments` as its input, which must be an object. It points into them.
BorrowedJson with_input(boost::json::object call, std::string_view arguments);

}  // namespace cochat::wire::messages
