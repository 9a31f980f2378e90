#include "base/json_string.hpp"

#include <algorithm>
#include <array>
#include <boost/nowide/utf/utf.hpp>
#include <utility>

#include "platform/processor.hpp"

namespace cochat::inline base {
namespace {

using platform::SixteenBytes;
using platform::TwoWords;

/// Copies the one or two `Part`s of text that `size` bytes are, if all of them are plain.
template <class Part>
bool copy_if_plain(const char* at, std::size_t size, char* out) noexcept {
  Part first = 0;
  Part last = 0;
  std::memcpy(&first, at, sizeof first);
  std::memcpy(&last, at + size - sizeof last, sizeof last);
  std::memcpy(out, &first, sizeof first);
  std::memcpy(out + size - sizeof last, &last, sizeof last);
  return static_cast<Part>(stops_in(first) | stops_in(last)) == 0;
}

/// Copies the plain bytes from `at` on, and perhaps some that follow them, and moves both pointers
/// past the plain ones. Returns whether any byte is left before `end`.
bool copy_plain(const char*& at, const char* end, char*& out) noexcept {
  const auto advance = [&](std::size_t size) {
    at += size;
    out += size;
    return true;
  };
  // As numbers, since a pointer may not go before its text, and `end - at` costs more each time.
  const auto last = std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(end), 16) - 16;
  for (SixteenBytes bytes; reinterpret_cast<std::uintptr_t>(at) < last; advance(16)) {
    std::memcpy(&bytes, at, 16);
    std::memcpy(out, &bytes, 16);
    // What is not ASCII is negative, and flipping one bit puts the quote after the controls. Adding
    // one then carries as far as the first byte that is not plain.
    const auto plain = std::bit_cast<TwoWords>(((bytes ^ 2) > 0x20) ^ (bytes == '\\'));
    if (const Word stops = plain[0] + 1) return advance(bytes_before(stops));
    if (const Word stops = plain[1] + 1) return advance(sizeof(Word) + bytes_before(stops));
  }
  const std::size_t size = end - at;
  if (size >= 8 ? copy_if_plain<Word>(at, size, out)
                : size >= 4 && copy_if_plain<std::uint32_t>(at, size, out))
    advance(size);
  for (; at != end; advance(1)) {
    if (!is_plain(*at)) return true;
    *out = *at;
  }
  return false;
}

/// The size of the character that starts `bytes`, if it is a valid one of two or three bytes.
constexpr std::size_t usual_character_size(std::uint32_t bytes) noexcept {
  if ((bytes & 0xC0E0) == 0x80C0) return (bytes & 0x1E) != 0 ? 2 : 0;
  const std::uint32_t range = bytes & 0x200F;  // It tells overlong forms and surrogates.
  return (bytes & 0xC0C0F0) == 0x8080E0 && range != 0 && range != 0x200D ? 3 : 0;
}

/// Copies a run of such characters as `copy_plain()` does. Returns whether there was any.
bool copy_usual_characters(const char*& at, const char* end, char*& out) noexcept {
  const char* const start = at;
  for (std::uint32_t bytes = 0; end - at >= 4 && (*at & 0x80) != 0;) {
    std::memcpy(&bytes, at, 4);
    std::memcpy(out, &bytes, 4);
    const std::size_t size = usual_character_size(bytes);
    if (size == 0) break;
    at += size;
    out += size;
  }
  return at != start;
}

/// Reads the escape of a character, or the two of a pair of surrogates. Returns whether it is one.
bool read_unicode_escape(const char*& at, const char* end, char*& out) noexcept {
  std::optional<char32_t> code = unicode_escape({at, end});
  if (!code || is_low_surrogate(*code)) return false;
  if (is_high_surrogate(*code)) {
    const char32_t low = unicode_escape({at + unicode_escape_size, end}).value_or(0);
    if (!is_low_surrogate(low)) return false;
    at += unicode_escape_size;
    code = join_surrogates(*code, low);
  }
  at += unicode_escape_size;
  out = boost::nowide::utf::utf_traits<char>::encode(*code, out);
  return true;
}

/// Writes a control character as its escape, and any other as itself if it is valid.
char* write_rare_character(std::string_view character, bool is_valid, char* out) noexcept {
  constexpr std::string_view digits = "0123456789abcdef";
  const auto byte = static_cast<unsigned char>(character.front());
  if (byte >= 0x20) return std::ranges::copy(is_valid ? character : replacement_character, out).out;
  return std::ranges::copy(std::array{'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15]},
                           out)
      .out;
}

/// For each byte of `from`, that of `to` in the same place. For any other, 0.
constexpr std::array<char, 256> table_of(std::string_view from, std::string_view to) noexcept {
  std::array<char, 256> table{};
  for (std::size_t i = 0; i < from.size(); ++i) table[from[i]] = to[i];
  return table;
}

}  // namespace

// Both work on a copy of `written`, since a store through a `char*` might change the reference.

[[gnu::flatten]] const char* unescape_json(const char* at, const char* const end,
                                           char*& written) noexcept {
  static constexpr auto escaped = table_of(escape_letters, escaped_bytes);
  char* out = written;
  while (copy_plain(at, end, out) && end - at >= 2) {
    if (*at != '\\') {
      if (copy_usual_characters(at, end, out)) continue;
      if ((*at & 0x80) == 0) break;
      const auto [size, is_valid] = first_sequence({at, end});
      if (!is_valid) break;
      out = std::copy_n(std::exchange(at, at + size), size, out);
    } else if (const char byte = escaped[static_cast<unsigned char>(at[1])]) {
      *out++ = byte;
      at += 2;
    } else if (!read_unicode_escape(at, end, out)) {
      break;
    }
  }
  written = out;
  return at;
}

[[gnu::flatten]] const char* escape_json(const char* at, const char* const limit,
                                         const char* const end, char*& written) noexcept {
  static constexpr auto letters = table_of(escaped_bytes, escape_letters);
  char* out = written;
  while (copy_plain(at, limit, out)) {
    if (const char letter = letters[static_cast<unsigned char>(*at)]) {
      *out++ = '\\';
      *out++ = letter;
      ++at;
    } else if (!copy_usual_characters(at, limit, out)) {
      const auto [size, is_valid] = first_sequence({at, end});
      out = write_rare_character({at, size}, is_valid, out);
      at += size;
      if (at > limit) break;
    }
  }
  written = out;
  return at;
}

}  // namespace cochat::inline base
