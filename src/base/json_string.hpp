#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace cochat::inline base {

/// The bytes that have a two-letter escape in a JSON string, and the letter of each.
inline constexpr std::string_view escaped_bytes = "\n\"\\\t\r\b\f/";
inline constexpr std::string_view escape_letters = "n\"\\trbf/";

/// Whether `c` is ASCII that stands for itself in a JSON string.
constexpr bool is_plain(char c) noexcept {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x20 && byte < 0x80 && c != '"' && c != '\\';
}

/// Eight bytes of text, which are looked at together.
using Word = std::uint64_t;
static_assert(std::endian::native == std::endian::little, "the first byte must be the lowest");

inline Word word_at(const char* bytes) noexcept {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Has its lowest bit in the first byte of `word` that is not plain, or is 0.
constexpr Word stops_in(Word word) noexcept {
  constexpr Word ones = 0x0101010101010101;
  // A byte's high bit is set if it is not ASCII or a subtraction borrows. The borrow spoils only
  // later bytes. Flipping one bit puts the quote right after the control characters.
  return (word | ((word ^ (2 * ones)) - 0x21 * ones) | ((word ^ ('\\' * ones)) - ones)) &
         (0x80 * ones);
}

constexpr std::size_t bytes_before(Word stops) noexcept {
  return static_cast<unsigned>(std::countr_zero(stops)) / 8;
}

/// How many bytes at the start of `text` are plain.
inline std::size_t plain_size(std::string_view text) noexcept {
  std::size_t at = 0;
  for (; at + sizeof(Word) <= text.size(); at += sizeof(Word)) {
    if (const Word stops = stops_in(word_at(text.data() + at))) return at + bytes_before(stops);
  }
  while (at < text.size() && is_plain(text[at])) ++at;
  return at;
}

/// Writes the text of a JSON string at `written`, with its escapes undone, for as long as it is
/// strictly valid. It returns where it stopped: at the closing quote, at a mistake, or at what
/// `end` cuts. It needs room for `end - at` bytes, and moves `written` past the text.
const char* unescape_json(const char* at, const char* end, char*& written) noexcept;

inline constexpr std::size_t unicode_escape_size = 6;

/// Writes the characters that start before `limit` as they stand in a JSON string, with U+FFFD for
/// what is not UTF-8. The text goes on to `end`. It needs room for `unicode_escape_size` times
/// `limit - at` bytes, moves `written` past the text, and returns where it stopped.
const char* escape_json(const char* at, const char* limit, const char* end,
                        char*& written) noexcept;

/// The UTF-16 unit of the `\uXXXX` that `text` starts with, if it does.
inline std::optional<char32_t> unicode_escape(std::string_view text) noexcept {
  static constexpr auto values = [] {
    std::array<signed char, 256> all{};
    all.fill(-1);
    for (signed char i = 0; i < 16; ++i)
      all["0123456789abcdef"[i]] = all["0123456789ABCDEF"[i]] = i;
    return all;
  }();
  if (text.size() < unicode_escape_size || text[0] != '\\' || text[1] != 'u') return std::nullopt;
  const auto digit = [&](std::size_t at) { return values[static_cast<unsigned char>(text[at])]; };
  const int unit = digit(2) << 12 | digit(3) << 8 | digit(4) << 4 | digit(5);
  return unit < 0 ? std::nullopt : std::optional<char32_t>(unit);
}

}  // namespace cochat::inline base
