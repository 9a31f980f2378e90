#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/namespaces.hpp"

namespace cochat::inline base {

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// One character, or the bytes that one U+FFFD stands for: Unicode's "maximal subpart".
struct Utf8Sequence {
  std::size_t size;
  bool is_valid;
};

/// The sequence at the start of `text`, which must not be empty.
inline Utf8Sequence first_sequence(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {1, true};
  if (lead < 0xC2 || lead > 0xF4) return {1, false};
  const std::size_t size = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
  // The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF.
  unsigned low = 0x80;
  unsigned high = 0xBF;
  if (lead == 0xE0) low = 0xA0;
  if (lead == 0xF0) low = 0x90;
  if (lead == 0xED) high = 0x9F;
  if (lead == 0xF4) high = 0x8F;
  for (std::size_t i = 1; i < size; ++i, low = 0x80, high = 0xBF) {
    const unsigned byte = i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
    if (byte < low || byte > high) return {i, false};
  }
  return {size, true};
}

constexpr bool is_high_surrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xDC00; }
constexpr bool is_low_surrogate(char32_t unit) { return unit >= 0xDC00 && unit < 0xE000; }
constexpr char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

/// Appends the UTF-8 form of `code`. A surrogate gets three bytes, which are not valid UTF-8.
void append_code_point(std::string& out, char32_t code);
/// `text` with U+FFFD in place of what is not UTF-8.
std::string valid_utf8(std::string_view text);
/// `text` without ASCII white space at either end.
std::string_view trimmed(std::string_view text) noexcept;
/// `text` with ASCII letters in lower case.
std::string lower_case(std::string_view text);
bool equal_in_any_case(std::string_view a, std::string_view b) noexcept;
bool contains_in_any_case(std::string_view text, std::string_view phrase) noexcept;

using Names = std::initializer_list<std::string_view>;

/// `a == b` with no call, which costs more than comparing a short name does.
[[gnu::always_inline]] inline bool is_same_name(std::string_view a, std::string_view b) noexcept {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  const char* const x = a.data();
  const char* const y = b.data();
  if (size < 4)
    return size == 0 || (*x == *y && x[size / 2] == y[size / 2] && x[size - 1] == y[size - 1]);
  if (size < 8) return std::memcmp(x, y, 4) == 0 && std::memcmp(x + size - 4, y + size - 4, 4) == 0;
  for (std::size_t at = 0; at + 8 < size; at += 8) {
    if (std::memcmp(x + at, y + at, 8) != 0) return false;
  }
  return std::memcmp(x + size - 8, y + size - 8, 8) == 0;
}

bool is_one_of(std::string_view name, Names names) noexcept;

/// Appends each of `parts`, none of which may lie in `out`, in one step.
void append_all(std::string& out, Names parts);

inline bool contains_any(std::string_view text,
                         std::span<const std::string_view> phrases) noexcept {
  return std::ranges::any_of(phrases,
                             [&](std::string_view each) { return text.find(each) != text.npos; });
}

inline bool contains_any(std::string_view text, Names phrases) noexcept {
  return contains_any(text, std::span(phrases));
}

bool is_one_of_in_any_case(std::string_view name, Names names) noexcept;

/// Whether `words` have one of `names`, and not as a part of a longer name.
bool mentions(std::string_view words, Names names);

/// These are for ASCII, in any locale.
constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool is_letter_or_digit(char c) noexcept {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// What keys, the ids of calls and the names of tools are made of.
constexpr bool is_name_letter(char c) noexcept {
  return is_letter_or_digit(c) || c == '_' || c == '-';
}

/// `text` without the UTF-8 byte-order mark at its start, if it has one.
constexpr std::string_view without_byte_order_mark(std::string_view text) noexcept {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

/// Whether `bytes` start with the byte-order mark of UTF-16.
constexpr bool is_marked_utf16(std::string_view bytes) noexcept {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

/// `at`, or the start of the character that holds that byte, or the end of `text`.
constexpr std::size_t character_start(std::string_view text, std::size_t at) noexcept {
  if (at >= text.size()) return text.size();
  for (int back = 0; back < 3 && at > 0 && (text[at] & 0xC0) == 0x80; ++back) --at;
  return at;
}

/// The integer that all of `text` spells.
template <class Number>
std::optional<Number> whole_number(std::string_view text) noexcept {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

inline constexpr std::string_view cut_mark = "[...]";

/// The start of `text`, with `mark` if that is not all of it, to quote in a message.
std::string excerpt(std::string_view text, std::size_t max_size = 200,
                    std::string_view mark = cut_mark);

}  // namespace cochat::inline base
