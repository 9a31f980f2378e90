#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace cochat::protocol {

/// The bytes that have a two-letter escape in a JSON string, and the letter of each.
inline constexpr std::string_view escaped_bytes = "\n\"\\\t\r\b\f/";
inline constexpr std::string_view escape_letters = "n\"\\trbf/";

/// Whether `c` is ASCII that stands for itself in a JSON string.
inline bool is_plain_in_string(char c) noexcept {
  static constexpr auto table = [] {
    std::array<bool, 256> plain{};
    for (int i = 0x20; i < 0x80; ++i) plain[i] = i != '"' && i != '\\';
    return plain;
  }();
  return table[static_cast<unsigned char>(c)];
}

inline constexpr std::size_t unicode_escape_size = 6;

/// The UTF-16 unit of the `\uXXXX` that `text` starts with, if it does.
inline std::optional<char32_t> unicode_escape(std::string_view text) noexcept {
  if (text.size() < unicode_escape_size || !text.starts_with("\\u")) return std::nullopt;
  std::uint16_t unit = 0;
  const char* end = &text[2] + 4;
  if (std::from_chars(&text[2], end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

}  // namespace cochat::protocol
