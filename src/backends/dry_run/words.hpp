#pragma once

#include <string_view>

namespace cochat::dry_run {

inline constexpr std::string_view spaces = " \t\r\n";

/// Removes the first token from `text`, and returns it: a word with the space before it.
inline std::string_view take_token(std::string_view& text) {
  const std::string_view token =
      text.substr(0, text.find_first_of(spaces, text.find_first_not_of(spaces)));
  text.remove_prefix(token.size());
  return token;
}

}  // namespace cochat::dry_run
