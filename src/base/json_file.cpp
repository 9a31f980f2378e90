#include "base/json_file.hpp"

#include <algorithm>
#include <array>
#include <boost/json/parser.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cochat/limits.hpp>
#include <cochat/text.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/path.hpp"

namespace cochat {
namespace {

/// `bytes` start with their mark. A unit that is half a character becomes U+FFFD.
std::string from_utf16(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  const std::size_t high = bytes[0] == '\xFE' ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>((bytes[at + high] & 0xFF) << 8 | (bytes[at + 1 - high] & 0xFF));
  }
  if (bytes.size() % 2 != 0) units += u'\uFFFD';
  std::string text;
  for (auto at = units.begin(); at != units.end();) {
    auto end = at;
    const utf::code_point code = utf::utf_traits<char16_t>::decode(end, units.end());
    const bool is_whole = utf::is_valid_codepoint(code);
    append_code_point(text, is_whole ? code : 0xFFFD);
    at = is_whole ? end : at + 1;
  }
  return text;
}

std::string column_after(std::string_view before) {
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto column = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
  return "column " + std::to_string(column + 1);
}

std::string line_and_column_after(std::string_view before) {
  return "line " + std::to_string(std::ranges::count(before, '\n') + 1) + ", " +
         column_after(before);
}

json::value parse_saved(std::string_view text, std::string (*place_after)(std::string_view),
                        bool is_loose = false) {
  std::string decoded;
  text = is_marked_utf16(text) ? decoded = from_utf16(text) : without_byte_order_mark(text);
  json::parse_options options;
  options.max_depth = Limits().json_depth;
  options.allow_comments = options.allow_trailing_commas = is_loose;
  json::parser parser({}, options);
  boost::system::error_code error;
  const std::size_t used = parser.write(text, error);
  if (!error) return parser.release();

  if (trimmed(text).empty()) throw request_error("the JSON is empty");
  const bool is_cut = error == json::error::incomplete;
  const std::string_view before = text.substr(0, is_cut ? text.size() : used);
  const bool is_utf8 = is_cut || used >= text.size() || first_sequence(text.substr(used)).is_valid;
  throw request_error("bad JSON at " + place_after(before) + ": " +
                      (is_utf8 ? error.message() : "the text is not UTF-8"));
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  return is_marked_utf16(bytes) ? from_utf16(bytes) : std::string(without_byte_order_mark(bytes));
}

std::string base::bytes_of_file(const std::string& path) {
  const platform::OwnFile file(platform::open_file(path_of(path), platform::Opening::read, false));
  if (file.get() == platform::no_file) throw std::system_error(platform::last_error());
  std::string bytes;
  for (std::array<char, 16384> block{};;) {
    const std::optional<std::size_t> size = platform::read_file(file.get(), block, std::nullopt);
    if (!size) throw std::system_error(platform::last_error());
    if (*size == 0) return bytes;
    bytes.append(block.data(), *size);
  }
}

json::value parse_json(std::string_view text) { return parse_saved(text, line_and_column_after); }

json::value base::parse_json_with_comments(std::string_view text) {
  return parse_saved(text, line_and_column_after, true);
}

json::value base::parse_json_line(std::string_view line) { return parse_saved(line, column_after); }

}  // namespace cochat
