#include "base/json_string.hpp"

#include <array>
#include <boost/locale/utf.hpp>

namespace cochat::inline base {
namespace {

/// Reads the escape of a character, or the two of a pair of surrogates. Null if it is neither.
[[gnu::noinline]] const char* read_unicode_escape(const char* at, const char* end,
                                                  char*& out) noexcept {
  std::optional<char32_t> code = unicode_escape({at, end});
  if (!code || is_low_surrogate(*code)) return nullptr;
  at += unicode_escape_size;
  if (is_high_surrogate(*code)) {
    const char32_t low = unicode_escape({at, end}).value_or(0);
    if (!is_low_surrogate(low)) return nullptr;
    at += unicode_escape_size;
    code = join_surrogates(*code, low);
  }
  out = boost::locale::utf::utf_traits<char>::encode(*code, out);
  return at;
}

/// Copies bytes that stand for themselves in ASCII, and perhaps some of what follows them.
inline std::size_t copy_plain(const char* at, const char* end, char* out) noexcept {
  std::size_t size = 0;
  for (; end - at - size >= sizeof(Word); size += sizeof(Word)) {
    const Word word = word_at(at + size);
    std::memcpy(out + size, &word, sizeof word);
    if (const Word stops = stops_in(word)) return size + bytes_before(stops);
  }
  for (; at + size != end && is_plain(at[size]); ++size) out[size] = at[size];
  return size;
}

}  // namespace

[[gnu::flatten]] const char* unescape_json(const char* at, const char* const end,
                                           char*& written) noexcept {
  static constexpr auto escaped = [] {
    std::array<char, 256> all{};
    for (std::size_t i = 0; i < escaped_bytes.size(); ++i)
      all[escape_letters[i]] = escaped_bytes[i];
    return all;
  }();
  char* out = written;  // A copy, since a store through a `char*` might change the reference.
  while (true) {
    const std::size_t plain = copy_plain(at, end, out);
    at += plain;
    out += plain;
    if (end - at < 2) break;
    if (*at == '\\') {
      if (const char byte = escaped[static_cast<unsigned char>(at[1])]) {
        *out++ = byte;
        at += 2;
        continue;
      }
      written = out;
      const char* const next = read_unicode_escape(at, end, written);
      if (next == nullptr) break;
      at = next;
      out = written;
    } else {
      const std::size_t size = non_ascii_size({at, end});
      if (size == 0) break;
      std::memcpy(out, at, size);
      at += size;
      out += size;
    }
  }
  written = out;
  return at;
}

}  // namespace cochat::inline base
