#include "wire/chat/tool_media.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cochat::wire::chat {
namespace {

bool is_media(const ContentPart& part) {
  return part.kind() != ContentPart::Kind::text && part.kind() != ContentPart::Kind::other;
}

bool has_media_to_move(const Message& message) {
  return message.role == Role::tool && !message.spelling.notes &&
         std::ranges::any_of(message.parts, is_media);
}

void take_media(Message& result, std::vector<ContentPart>& moved) {
  moved.push_back(ContentPart::text("From the result of tool call " + result.tool_call_id + ":"));
  std::ranges::copy_if(result.parts, std::back_inserter(moved), is_media);
  std::erase_if(result.parts, is_media);
  if (result.content.empty() && result.parts.empty()) {
    result.content = "The result is attached to the next user message.";
  }
}

}  // namespace

void move_tool_media(std::vector<Message>& messages) {
  if (std::ranges::none_of(messages, has_media_to_move)) return;
  std::vector<ContentPart> moved;
  const auto add_moved = [&] {
    if (!moved.empty()) messages.push_back(Message::user(std::exchange(moved, {})));
  };
  for (Message& message : std::exchange(messages, {})) {
    if (message.role != Role::tool) add_moved();
    if (has_media_to_move(message)) take_media(message, moved);
    messages.push_back(std::move(message));
  }
  add_moved();
}

}  // namespace cochat::wire::chat
