#pragma once

#include <algorithm>
#include <cochat/message.hpp>
#include <span>
#include <vector>

#include "base/errors.hpp"
#include "values/view.hpp"

namespace cochat::tools {

[[noreturn]] inline void refuse_change() {
  throw request_error(
      "the chat's messages were changed while its tool loop ran; change them in "
      "before_round, or once the loop has ended");
}

/// A copy of a chat's messages from its latest summary on. A loop changes no others, and looking at
/// them would take ever more time.
struct ChatTail {
  explicit ChatTail(const std::vector<Message>& chat)
      : start(values::summary_place(chat)),
        messages(chat.begin() + static_cast<std::ptrdiff_t>(start), chat.end()) {}

  std::size_t end() const noexcept { return start + messages.size(); }

  /// Throws if `chat` does not end with these.
  void check(std::span<const Message> chat) const {
    if (chat.size() != end() || !std::ranges::equal(chat.subspan(start), messages)) refuse_change();
  }

  std::size_t start;
  std::vector<Message> messages;
};

}  // namespace cochat::tools
