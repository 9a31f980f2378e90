#include <algorithm>
#include <boost/json/parser.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cochat/limits.hpp>
#include <cochat/text.hpp>

#include "protocol/utf8.hpp"

namespace cochat {
namespace {

std::string from_utf16(std::string_view bytes) {
  const std::size_t high_byte = bytes.starts_with("\xFE\xFF") ? 0 : 1;
  const auto unit_at = [&](std::size_t i) -> char32_t {
    if (i + 1 >= bytes.size()) return 0xFFFD;
    return static_cast<unsigned char>(bytes[i + high_byte]) << 8 |
           static_cast<unsigned char>(bytes[i + 1 - high_byte]);
  };
  std::string text;
  for (std::size_t i = 2; i < bytes.size(); i += 2) {
    char32_t code = unit_at(i);
    if (protocol::is_high_surrogate(code) && protocol::is_low_surrogate(unit_at(i + 2))) {
      i += 2;
      code = protocol::join_surrogates(code, unit_at(i));
    }
    protocol::append_code_point(text, code);
  }
  return text;
}

std::string position_after(std::string_view before) {
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto column = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
  return "line " + std::to_string(std::ranges::count(before, '\n') + 1) + ", column " +
         std::to_string(column + 1);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return from_utf16(bytes);
  if (bytes.starts_with(protocol::byte_order_mark)) bytes.remove_prefix(3);
  return std::string(bytes);
}

boost::json::value parse_json(std::string_view text) {
  std::string decoded;
  if (!text.empty() && static_cast<unsigned char>(text[0]) >= 0x80)
    text = decoded = decode_text(text);

  boost::json::parse_options options;
  options.max_depth = Limits().json_depth;
  boost::json::parser parser({}, options);
  boost::system::error_code error;
  const std::size_t used = parser.write(text, error);
  if (!error) return parser.release();

  if (protocol::trimmed(text).empty()) throw Error(ErrorKind::invalid_request, "the JSON is empty");
  const bool is_cut = error == boost::json::error::incomplete;
  const std::string_view before = text.substr(0, is_cut ? text.size() : used);
  const bool is_utf8 =
      is_cut || used >= text.size() || protocol::first_sequence(text.substr(used)).is_valid;
  throw Error(ErrorKind::invalid_request,
              "bad JSON at " + position_after(before) + ": " +
                  (is_utf8 ? error.message() : "the text is not UTF-8"));
}

}  // namespace cochat
