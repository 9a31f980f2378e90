#include "wire/reply/custom_input.hpp"

#include <cochat/limits.hpp>
#include <utility>

#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "base/json_string.hpp"

namespace cochat::wire {
namespace {

/// How many bytes of `text`, which starts with a backslash, must have come to read that escape.
std::size_t size_of_escape(std::string_view text) {
  if (!text.starts_with("\\u")) return 2;
  const bool starts_pair = is_high_surrogate(unicode_escape(text).value_or(0));
  const std::string_view next = text.substr(std::min(unicode_escape_size, text.size()), 2);
  return unicode_escape_size * (starts_pair && std::string_view("\\u").starts_with(next) ? 2 : 1);
}

/// An escape that JSON lacks, such as a regular expression's `\d`, stands for itself.
std::string meaning_of(std::string_view escape) {
  if (const std::size_t known = escape_letters.find(escape[1]); known != escape_letters.npos)
    return {escaped_bytes[known]};
  ParsedJson parsed = parse_leniently('"' + std::string(escape) + '"', 1);
  replace_surrogates(parsed.value);
  return std::string(parsed.error ? escape : text_of(&parsed.value));
}

}  // namespace

std::string CustomInput::add(std::string_view piece) {
  held_ += piece;
  if (place_ == Place::start) take_start();
  return place_ == Place::text ? take_text() : "";
}

void CustomInput::take_start() {
  constexpr std::size_t max_start = 256;
  const std::string name = '"' + std::string(custom_input_name) + '"';
  std::string_view rest = held_;
  for (const std::string_view token : Names{"{", name, ":", "\""}) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (!rest.starts_with(token)) {
      if (!token.starts_with(rest) || held_.size() > max_start) place_ = Place::other_form;
      return;
    }
    rest.remove_prefix(token.size());
  }
  held_.erase(0, held_.size() - rest.size());
  place_ = Place::text;
}

std::string CustomInput::take_text() {
  std::string text;
  std::string_view rest = held_;
  while (true) {
    const std::size_t plain = std::min(rest.find_first_of("\"\\"), rest.size());
    text += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (!rest.starts_with('\\') || rest.size() < size_of_escape(rest)) break;
    const std::string_view escape = rest.substr(0, unicode_escape(rest) ? size_of_escape(rest) : 2);
    text += meaning_of(escape);
    rest.remove_prefix(escape.size());
  }
  if (rest.starts_with('"')) place_ = Place::after_text;
  held_.erase(0, held_.size() - rest.size());
  return text;
}

std::string CustomInput::take_rest() {
  if (place_ != Place::start && place_ != Place::other_form) return "";
  place_ = Place::other_form;
  ParsedJson parsed = parse_leniently(held_, Limits().json_depth);
  replace_surrogates(parsed.value);
  const json::value* text = &parsed.value;
  if (const json::object* members = parsed.value.if_object())
    text = members->size() == 1 ? &members->begin()->value() : member(text, custom_input_name);
  const std::string raw = std::exchange(held_, {});
  const std::string_view start = trimmed(raw);
  if (parsed.error && start.starts_with('{') && trimmed(start.substr(1)).starts_with('"'))
    place_ = Place::broken;
  return text != nullptr && text->is_string() ? std::string(text_of(text)) : raw;
}

bool CustomInput::is_sound() const {
  if (place_ != Place::after_text) return place_ != Place::text && place_ != Place::broken;
  return !parse_leniently(R"({"":")" + held_, Limits().json_depth).error;
}

}  // namespace cochat::wire
