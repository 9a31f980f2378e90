#include "base/text.hpp"

#include <boost/nowide/utf/utf.hpp>
#include <cochat/text.hpp>
#include <iterator>

namespace cochat {
inline namespace base {
namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

void append_code_point(std::string& out, char32_t code) {
  boost::nowide::utf::utf_traits<char>::encode(code, std::back_inserter(out));
}

bool is_one_of(std::string_view name, Names names) noexcept {
  for (const std::string_view each : names) {
    if (is_same_name(each, name)) return true;
  }
  return false;
}

void append_all(std::string& out, Names parts) {
  std::size_t at = out.size();
  std::size_t size = at;
  for (const std::string_view part : parts) size += part.size();
  out.resize(size);
  for (const std::string_view part : parts) at += part.copy(out.data() + at, part.size());
}

std::string valid_utf8(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  std::size_t valid = 0;  // Where the bytes start that are not yet copied.
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Sequence sequence = first_sequence({text.data() + at, text.size() - at});
    if (!sequence.is_valid) {
      out.append(text, valid, at - valid).append(replacement_character);
      valid = at + sequence.size;
    }
    at += sequence.size;
  }
  out.append(text, valid);
  return out;
}

std::string_view trimmed(std::string_view text) noexcept {
  const auto is_space = [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = lower_letter(c);
  return out;
}

bool equal_in_any_case(std::string_view a, std::string_view b) noexcept {
  return std::ranges::equal(a, b, {}, lower_letter, lower_letter);
}

bool contains_in_any_case(std::string_view text, std::string_view phrase) noexcept {
  return !std::ranges::search(text, phrase, {}, lower_letter, lower_letter).empty();
}

bool mentions(std::string_view words, Names names) {
  const auto is_in_name = [&](std::size_t at) {
    return at < words.size() && (is_letter_or_digit(words[at]) || words[at] == '_');
  };
  for (const std::string_view name : names) {
    for (std::size_t at = words.find(name); at != words.npos; at = words.find(name, at + 1)) {
      if (!is_in_name(at - 1) && !is_in_name(at + name.size())) return true;
    }
  }
  return false;
}

bool is_one_of_in_any_case(std::string_view name, Names names) noexcept {
  return std::ranges::any_of(names,
                             [&](std::string_view each) { return equal_in_any_case(name, each); });
}

std::string excerpt(std::string_view text, std::size_t max_size, std::string_view mark) {
  text = trimmed(text);
  if (text.size() <= max_size) return valid_utf8(text);
  return valid_utf8(text.substr(0, character_start(text, max_size))).append(mark);
}

}  // namespace base

std::string printable(std::string_view text) {
  constexpr char32_t control_pictures = 0x2400;
  constexpr char32_t delete_picture = 0x2421;
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto [size, is_valid] = first_sequence(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    if (!is_valid || (lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0)) {
      out += replacement_character;  // The C1 controls have no pictures.
    } else if (lead == 0x7F) {
      append_code_point(out, delete_picture);
    } else if (lead >= 0x20 || lead == '\n' || lead == '\t') {
      out += text.substr(0, size);
    } else if (lead != '\r') {
      append_code_point(out, control_pictures + lead);
    }
    text.remove_prefix(size);
  }
  return out;
}

std::string printable_line(std::string_view text, std::size_t max_bytes) {
  std::string line = printable(excerpt(text, max_bytes));
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  // Unicode's separators of lines, and its embeddings, overrides and isolates of direction.
  for (auto at = line.find('\xE2'); at != line.npos; at = line.find('\xE2', at + 1)) {
    const char32_t code = 0x2000 | (line[at + 1] & 0x3F) << 6 | (line[at + 2] & 0x3F);
    if ((code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069))
      line.replace(at, 3, replacement_character);
  }
  return line;
}

}  // namespace cochat
