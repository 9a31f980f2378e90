#pragma once

#include <array>
#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace cochat::protocol {

/// The shortcut that makes decoding fast. Most events equal the one before but for one text, and
/// for strings that the decoder ignores, such as OpenAI's `obfuscation`. A pattern is such an
/// event with holes in those places. An event that fits it needs only its holes checked and its
/// text unescaped; on any doubt it does not fit, and goes to the full decoder.
class EventPattern {
 public:
  /// Makes the pattern of an event that was fully decoded, without repair, from `text` through
  /// `json` to `chunk`. If decoding it again with another text could give anything more than that
  /// text, there is no pattern.
  void learn(std::string_view text, const boost::json::value& json, const ChatChunk& chunk);
  void forget() noexcept { hole_count_ = 0; }
  /// Sets `out` to what the full decoder would give, if `event` fits.
  bool match(std::string_view event, ChatChunk& out);
  void prefetch() const noexcept;
  /// Whether the text is a tool call's arguments.
  bool is_of_arguments() const noexcept { return kind_ == Kind::arguments; }

 private:
  enum class Kind : unsigned char { content, reasoning, arguments, ignored };

  /// The inside of a JSON string in `event_`.
  struct Hole {
    std::size_t begin = 0;
    std::size_t end = 0;
    Kind kind = Kind::ignored;
  };
  struct Wanted;

  static std::optional<Wanted> wanted_holes(const boost::json::value& json, const ChatChunk& chunk);
  bool find_holes(std::string_view text, Wanted& wanted);
  void fill(std::string_view text, ChatChunk& out) const;

  std::size_t hole_count_ = 0;
  std::array<Hole, 4> holes_;
  Kind kind_ = Kind::content;
  std::string event_;
  std::string unescaped_;
  ChatChunk chunk_;
};

}  // namespace cochat::protocol
