#include "wire/shortcut/scalar.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/json_number.hpp"
#include "base/json_string.hpp"
#include "base/text.hpp"

namespace cochat::wire {
namespace {

bool is_in_number(char c) noexcept {
  return is_digit(c) || std::string_view(".-+eE").find(c) != std::string_view::npos;
}

/// Goes on with a string of which `value` has the plain start.
[[gnu::noinline]] const char* read_string(const char* end, char*& scratch, ScalarValue& value) {
  const char* const start = std::exchange(value.data, scratch);
  const char* const stop = unescape_json(start, end, scratch);
  value.size = scratch - value.data;
  return stop != end && *stop == '"' ? stop : nullptr;
}

[[gnu::noinline]] const char* read_number(const char* at, const char* end, ScalarValue& value) {
  JsonNumber number{};
  if (!read_json_number(at, end, number) || number.kind == json::kind::uint64) return nullptr;
  if (number.kind == json::kind::double_) {
    value.real = number.real;
  } else {
    value.integer = number.integer;
    value.type = Scalar::Type::count;
  }
  return at;
}

inline const char* read_count(const char* const begin, const char* end,
                              std::int64_t& count) noexcept {
  constexpr std::ptrdiff_t max_digits = 14;
  std::uint64_t sum = 0;
  const char* const at = read_digits(begin, end, sum);
  count = static_cast<std::int64_t>(sum);
  const std::ptrdiff_t size = at - begin;
  return size == 1 || (size > 1 && size <= max_digits && *begin != '0') ? at : nullptr;
}

[[gnu::noinline]] const char* read_counts(const char* at, const char* end) noexcept {
  for (std::int64_t count = 0; (at = read_count(at, end, count)) != nullptr;) {
    if (at == end || *at != ',') break;
    at += std::string_view(at, end).starts_with(", ") ? 2 : 1;
  }
  return at;
}

/// A decoder that comes to compare another member with names must add it here. A key with an escape
/// might be one of these.
bool has_keywords(std::string_view key) {
  return is_one_of(key, {"type", "finish_reason", "native_finish_reason", "finishReason",
                         "modality", "trafficType"}) ||
         key.find('\\') != key.npos;
}

/// The scalar that starts with the byte at `at`, if it is one. Any string is taken for one.
std::optional<Scalar> scalar_at(std::string_view text, std::size_t at, char* scratch) {
  const auto as = [&](Scalar::Type type, std::size_t begin) -> std::optional<Scalar> {
    ScalarValue value{};
    const char* const end = read_scalar(type, text.data() + begin, end_of(text), scratch, value);
    if (end == nullptr) return std::nullopt;
    if (type == Scalar::Type::counts ? *end != ']' : is_in_number(*end)) return std::nullopt;
    return Scalar{type, begin, begin + value.spelt_size, false};
  };
  if (text[at] == '"') return as(Scalar::Type::string, at + 1);
  if (text[at] == '[') return as(Scalar::Type::counts, at + 1);
  if (!(is_digit(text[at]) || text[at] == '-') || is_in_number(text[at - 1])) return std::nullopt;
  const std::optional<Scalar> count = as(Scalar::Type::count, at);
  return count ? count : as(Scalar::Type::number, at);
}

}  // namespace

// What may follow a scalar is left to the text of a template, which always has some.
const char* read_scalar(Scalar::Type type, const char* at, const char* end, char*& scratch,
                        ScalarValue& value) {
  value.type = type;
  value.spelt = at;
  if (type == Scalar::Type::string) {
    value.data = at;
    value.size = plain_size({at, end});
    at += value.size;
    if (at != end && *at != '"') at = read_string(end, scratch, value);
  } else if (type == Scalar::Type::count) {
    at = read_count(at, end, value.integer);
  } else if (type == Scalar::Type::space) {
    at = std::find_if(at, end, [](char c) { return c != ' '; });
  } else if (type == Scalar::Type::number) {
    at = read_number(at, end, value);
  } else {
    at = read_counts(at, end);
  }
  value.spelt_size = at != nullptr ? at - value.spelt : 0;
  return at;
}

std::vector<Scalar> find_scalars(std::string_view text) {
  std::vector<Scalar> scalars;
  std::string scratch(text.size(), '\0');
  std::string_view key;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::optional<Scalar> scalar = scalar_at(text, at, scratch.data());
    if (!scalar) continue;
    at = scalar->end;
    scalar->is_keyword = has_keywords(key);
    if (scalar->type == Scalar::Type::string && trimmed(text.substr(at + 1)).starts_with(':')) {
      key = scalar->in(text);
    } else {
      scalars.push_back(*scalar);
    }
  }
  const std::size_t brace = text.rfind('}');
  scalars.push_back({Scalar::Type::space, text.find_last_not_of(' ', brace - 1) + 1, brace, false});
  return scalars;
}

}  // namespace cochat::wire
