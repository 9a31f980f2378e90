#include <algorithm>
#include <unordered_set>
#include <vector>

#include "base/text.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::wire {
namespace {

/// How much of a text's start identifies it. Servers cut long input short, and escape it their way.
constexpr std::size_t opening_size = 8;

/// The string values of `json`, as written, whose opening is in `message`.
std::vector<std::string_view> texts_that_open_in(std::string_view message, std::string_view json) {
  constexpr std::size_t max_texts = 256;  // With one pass over the request, this bounds the work.
  std::unordered_set<std::string_view> openings;
  for (std::size_t at = 0; at + opening_size <= message.size(); ++at) {
    openings.insert(message.substr(at, opening_size));
  }
  std::vector<std::string_view> texts;
  for (std::size_t at = json.find('"'); at != json.npos && texts.size() < max_texts;) {
    const std::size_t start = ++at;
    while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
    if (at + 1 >= json.size()) break;
    const std::string_view text = json.substr(start, at - start);
    // A server's own sentences are made of the dialects' words too.
    const bool is_name =
        json[at + 1] == ':' || is_one_of(text, {"thinking", "adaptive", "disabled", "reasoning",
                                                "reasoning.encrypted_content"});
    if (!is_name && openings.contains(text.substr(0, opening_size)) &&
        std::ranges::count(texts, text) == 0) {
      texts.push_back(text);
    }
    at = json.find('"', at + 1);
  }
  return texts;
}

/// The size of the echo of `text` whose opening stands `at` that place, or 0 if it is none. A
/// quotation is one up to its closing mark. Anything else must be the whole text, and not the whole
/// message, since a chat may hold an earlier error.
std::size_t echo_size(std::string_view message, std::size_t at, std::string_view text) {
  const std::string_view rest = message.substr(at);
  const char mark = at > 0 ? message[at - 1] : ' ';
  if (mark != '"' && mark != '\'' && mark != '`') {
    const bool is_whole_message = at <= std::string_view("HTTP 400: ").size() && rest == text;
    return rest.starts_with(text) && !is_whole_message ? text.size() : 0;
  }
  std::size_t size = std::ranges::mismatch(rest, text).in1 - rest.begin();
  while (size < rest.size() && (rest[size] != mark || rest[size - 1] == '\\')) ++size;
  return size;
}

}  // namespace

std::string own_words(std::string_view message, std::string_view request) {
  std::string words(message);
  for (const std::string_view text : texts_that_open_in(message, request)) {
    const std::string_view opening = text.substr(0, opening_size);
    for (std::size_t at = message.find(opening); at != message.npos;) {
      const std::size_t size = echo_size(message, at, text);
      words.replace(at, size, size, ' ');
      at = message.find(opening, at + std::max<std::size_t>(size, 1));
    }
  }
  return words;
}

}  // namespace cochat::wire
