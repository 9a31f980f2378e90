#include "values/json_unwrapper.hpp"

#include <utility>

#include "base/text.hpp"

namespace cochat::values {
namespace {

constexpr std::string_view think_open = "<think>";
constexpr std::string_view think_close = "</think>";
constexpr std::string_view code_fence = "```";

bool is_blank_character(char c) { return trimmed({&c, 1}).empty(); }

}  // namespace

std::string JsonUnwrapper::add(std::string_view piece) {
  std::string out;
  for (; !piece.empty() && place_ != Place::plain; piece.remove_prefix(1)) take(piece.front(), out);
  return out.append(piece);
}

std::string JsonUnwrapper::finish() {
  return place_ == Place::start ? std::exchange(held_, {}) : std::string();
}

void JsonUnwrapper::take_start(std::string& out) {
  if (held_ == think_open || held_ == code_fence) {
    place_ = std::exchange(held_, {}) == think_open ? Place::thinking : Place::fence_line;
  } else if (!think_open.starts_with(held_) && !code_fence.starts_with(held_)) {
    out += std::exchange(held_, {});
    place_ = Place::plain;
  }
}

void JsonUnwrapper::take(char c, std::string& out) {
  switch (place_) {
    case Place::start:
      if (held_.empty() && is_blank_character(c)) return;
      held_ += c;
      return take_start(out);
    case Place::thinking:
      if (c == think_close.front() || !think_close.starts_with(held_)) held_.clear();
      held_ += c;
      if (held_ != think_close) return;
      held_.clear();
      place_ = Place::start;
      return;
    case Place::fence_line:
      if (c != '\n' && c != '{' && c != '[') return;
      place_ = Place::fenced;
      if (c != '\n') out += c;
      return;
    case Place::fenced:  // Outside its strings, JSON has no backtick.
      if (c == '"') place_ = Place::string;
      if (c == '`') place_ = Place::after_fence;
      break;
    case Place::string:
      if (c == '"') place_ = Place::fenced;
      if (c == '\\') place_ = Place::escape;
      break;
    case Place::escape:
      place_ = Place::string;
      break;
    default:
      if (c != '`' && !is_blank_character(c)) place_ = Place::plain;
  }
  if (place_ != Place::after_fence) out += c;
}

}  // namespace cochat::values
