#pragma once

#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/event_layout.hpp"

namespace cochat::protocol {

/// The shortcut that makes decoding fast. Most events equal the one before but for one text, and
/// for strings that the decoder ignores, such as OpenAI's `obfuscation`. A pattern is such an
/// event with holes in those places. An event that fits it needs only its holes checked and its
/// text unescaped; on any doubt it does not fit, and goes to the full decoder.
class EventPattern {
 public:
  /// Becomes the pattern of an event, if that has a layout. The arguments are `find_layout`'s.
  void learn(std::string_view text, const boost::json::value& json, const ChatChunk& chunk);
  void forget() noexcept { layout_.reset(); }
  /// Sets `out` to what the full decoder would give, if `event` fits.
  bool match(std::string_view event, ChatChunk& out);
  /// What the text is, in a pattern that has just matched.
  EventLayout::Kind kind() const noexcept { return layout_->kind; }

  /// Whether `event` starts with this pattern's head.
  bool shares_head_with(std::string_view event) const noexcept;
  /// Whether the pattern has a tail that means the same in any answer.
  bool has_tail_to_share() const noexcept;
  /// `match()` with the tail of `other`, which replaces this pattern's if `event` fits. Both of the
  /// above must hold.
  bool match_with_tail_of(const EventPattern& other, std::string_view event, ChatChunk& out);

  void prefetch() const noexcept;

 private:
  std::optional<std::string_view> text_in(std::string_view rest, std::size_t matched,
                                          std::string& scratch) const;
  void fill(std::string_view text, ChatChunk& out) const;

  std::optional<EventLayout> layout_;
  std::string event_;
  std::string unescaped_;
  ChatChunk chunk_;
};

}  // namespace cochat::protocol
