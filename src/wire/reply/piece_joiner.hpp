#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace cochat::wire {

/// Joins a surrogate pair whose halves end one piece of a text and start the next, as servers that
/// count in UTF-16 send them. It works on strings from `parse_leniently`.
class PieceJoiner {
 public:
  bool is_holding() const noexcept { return held_ != 0; }

  /// What can be given out after `piece`, as valid UTF-8. It lies in `piece` or in `buffer`.
  std::string_view join(std::string_view piece, std::string& buffer) {
    return held_ == 0 && piece.find('\xED') == std::string_view::npos ? piece : mend(piece, buffer);
  }

  /// U+FFFD if a half is held, for a text that has ended.
  std::string_view flush() noexcept {
    return std::exchange(held_, 0) != 0 ? replacement_character : "";
  }

 private:
  std::string_view mend(std::string_view piece, std::string& buffer);
  char32_t held_ = 0;
};

}  // namespace cochat::wire
