#include "base/json_repair.hpp"

#include <algorithm>
#include <array>
#include <boost/json/parser.hpp>

#include "base/json_access.hpp"
#include "base/json_string.hpp"
#include "base/text.hpp"

namespace cochat::inline base {
namespace {

using Repaired = json::string;

/// Copies the escape that starts `text`, and returns its size.
std::size_t repair_escape(std::string_view text, Repaired& out) {
  const std::optional<char32_t> unit = unicode_escape(text);
  if (!unit || !(is_high_surrogate(*unit) || is_low_surrogate(*unit))) {
    out += text.substr(0, 2);
    return std::min<std::size_t>(2, text.size());
  }
  const char32_t second = unicode_escape(text.substr(unicode_escape_size)).value_or(0);
  const bool is_pair = is_high_surrogate(*unit) && is_low_surrogate(second);
  std::string character;
  append_code_point(character, is_pair ? join_surrogates(*unit, second) : *unit);
  out += character;
  return is_pair ? 2 * unicode_escape_size : unicode_escape_size;
}

/// Copies the rest of a string with its closing quote, and returns how much of `text` that was.
std::size_t repair_string(std::string_view text, Repaired& out) {
  std::size_t at = 0;
  while (at < text.size() && text[at] != '"') {
    if (text[at] == '\\') {
      at += repair_escape(text.substr(at), out);
    } else {
      const Utf8Sequence sequence = first_sequence(text.substr(at));
      out += sequence.is_valid ? text.substr(at, sequence.size) : replacement_character;
      at += sequence.size;
    }
  }
  out += text.substr(at, 1);
  return std::min(at + 1, text.size());
}

void replace_surrogates_in(char* text, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (leading_surrogate({text + i, size - i}) != 0) replacement_character.copy(text + i, 3);
  }
}

Repaired repair(std::string_view text, const json::storage_ptr& scratch) {
  Repaired out(scratch);
  out.reserve(text.size());
  std::size_t last_string = 0;
  while (!text.empty()) {
    std::size_t used = 1;
    if (text.starts_with("NaN")) {  // Python's json module writes these two.
      out += "null";
      used = 3;
    } else if (text.starts_with("Infinity")) {
      out += "1e999";
      used = 8;
    } else if (text.front() == '"') {
      last_string = out.size();
      out += '"';
      used += repair_string(text.substr(1), out);
    } else {
      if (text.front() == ':') {  // A key cannot be mended once it is parsed.
        replace_surrogates_in(out.data() + last_string, out.size() - last_string);
        last_string = out.size();
      }
      out += text.front();
    }
    text.remove_prefix(used);
  }
  return out;
}

ParsedJson parse_once(std::string_view text, const json::parse_options& options,
                      const json::storage_ptr& storage, const json::storage_ptr& scratch) {
  std::array<unsigned char, 2048> first_scratch;  // Only the parser reads it, after writing it.
  json::parser parser(scratch, options, first_scratch.data(), first_scratch.size());
  parser.reset(storage);
  boost::system::error_code error;
  parser.write(text.data(), text.size(), error);
  return {error ? json::value() : parser.release(), error, options.allow_invalid_utf8};
}

}  // namespace

ParsedJson parse_leniently(std::string_view text, std::size_t max_depth,
                           const json::storage_ptr& storage, const json::storage_ptr& scratch) {
  json::parse_options options;
  options.max_depth = static_cast<decltype(options.max_depth)>(max_depth);
  ParsedJson parsed = parse_once(text, options, storage, scratch);
  if (!parsed.error || parsed.error == json::error::too_deep) return parsed;
  options.allow_invalid_utf8 = true;
  return parse_once(repair(text, scratch), options, storage, scratch);
}

void replace_surrogates(json::value& value) {
  if (json::string* text = value.if_string()) {
    replace_surrogates_in(text->data(), text->size());
  } else if (json::array* items = value.if_array()) {
    for (json::value& item : *items) replace_surrogates(item);
  } else if (json::object* members = value.if_object()) {
    for (auto& each : *members) replace_surrogates(each.value());
  }
}

char32_t leading_surrogate(std::string_view text) noexcept {
  if (text.size() < 3 || text[0] != '\xED' || static_cast<unsigned char>(text[1]) < 0xA0) return 0;
  return 0xD000 | (text[1] & 0x3F) << 6 | (text[2] & 0x3F);
}

}  // namespace cochat::inline base
