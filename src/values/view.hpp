#pragma once

#include <cochat/request.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace cochat::values {

// A chat keeps all its messages, and a request sends its view. That is the latest summary and what
// follows it, less half an answer at the end, with the instructions and the running task before it.

/// Places in a chat's messages, in order.
using Places = std::vector<std::size_t>;

inline bool has_marks(const Message& message) noexcept {
  return message.is_partial || message.is_summary || message.sent_bytes;
}

/// The place of the latest summary, or 0.
std::size_t summary_place(std::span<const Message> chat) noexcept;

/// Those of `dropped` that stay when the rest go: the instructions, and the user's messages in the
/// task that runs at their end. A task begins after a whole answer that calls nothing. Of its many
/// or long messages, only the first and the latest stay.
Places kept_of(std::span<const Message> chat, std::span<const std::size_t> dropped);

/// The places of the view. Unless `kept` is given, which is the part before the summary, it takes
/// time in proportion to the whole chat.
Places view_places(std::span<const Message> chat, const Places* kept = nullptr);

/// The indexes in `view` from which it can be kept without parting a call from its result.
std::vector<std::size_t> cuts_in(std::span<const Message> chat, const Places& view);

/// The texts of a message, with a line for each.
std::string text_of_message(const Message& message);

/// About `bytes` of `text`, and a line about the rest. It keeps both ends, since a log has its
/// verdict last.
std::string cut_text(std::string_view text, std::size_t bytes);

/// `message` as it is sent: with no mark, and cut to its `sent_bytes`.
Message sent_form(const Message& message);

/// The messages to send for these places.
std::vector<Message> sent_messages(std::span<const Message> chat, const Places& view);

/// Puts the view in place of the messages, if they differ from it.
void reduce_to_view(ChatRequest& request);

/// A copy of all else, which takes no time for a long chat. `chat` is as it was afterwards.
ChatRequest without_messages(ChatRequest& chat);

}  // namespace cochat::values
