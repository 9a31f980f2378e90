#include "wire/shortcut/scalar.hpp"

#include <algorithm>
#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <string>

#include "base/json_string.hpp"
#include "base/text.hpp"

namespace cochat::wire {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_number(char c) noexcept {
  static constexpr auto table = [] {
    std::array<bool, 256> all{};
    for (const char each : std::string_view("0123456789.-+eE")) all[each] = true;
    return all;
  }();
  return table[static_cast<unsigned char>(c)];
}

/// Takes the one number that Boost.JSON's parser is given.
struct NumberHandler {
  using Code = boost::system::error_code;
  using View = json::string_view;
  static constexpr std::size_t max_object_size = 0, max_array_size = 0, max_key_size = 0,
                               max_string_size = 0;

  bool on_int64(std::int64_t number, View, Code&) const {
    value->integer = number;
    value->type = Scalar::Type::count;
    return true;
  }
  bool on_double(double number, View, Code&) const {
    value->real = number;
    return true;
  }
  static bool on_document_begin(Code&) { return true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_number_part(View, Code&) { return true; }
  static bool on_uint64(std::uint64_t, View, Code& error) {
    error = json::error::not_exact;
    return false;
  }
  static bool on_object_begin(Code&) { return false; }
  static bool on_object_end(std::size_t, Code&) { return false; }
  static bool on_array_begin(Code&) { return false; }
  static bool on_array_end(std::size_t, Code&) { return false; }
  static bool on_key_part(View, std::size_t, Code&) { return false; }
  static bool on_key(View, std::size_t, Code&) { return false; }
  static bool on_string_part(View, std::size_t, Code&) { return false; }
  static bool on_string(View, std::size_t, Code&) { return false; }
  static bool on_bool(bool, Code&) { return false; }
  static bool on_null(Code&) { return false; }
  static bool on_comment_part(View, Code&) { return false; }
  static bool on_comment(View, Code&) { return false; }

  ScalarValue* value;
};

bool read_escape(std::string_view& rest, char*& out) {
  const std::size_t known = rest.size() > 1 ? escape_letters.find(rest[1]) : rest.npos;
  if (known != rest.npos) {
    *out++ = escaped_bytes[known];
    rest.remove_prefix(2);
    return true;
  }
  std::optional<char32_t> code = unicode_escape(rest);
  if (!code || is_low_surrogate(*code)) return false;
  rest.remove_prefix(unicode_escape_size);
  if (is_high_surrogate(*code)) {
    const char32_t low = unicode_escape(rest).value_or(0);
    if (!is_low_surrogate(low)) return false;
    rest.remove_prefix(unicode_escape_size);
    code = join_surrogates(*code, low);
  }
  std::string character;
  append_code_point(character, *code);
  out = std::ranges::copy(character, out).out;
  return true;
}

/// Goes on with a string of which `value` has the plain start.
[[gnu::noinline]] const char* read_string(std::string_view rest, char*& scratch,
                                          ScalarValue& value) {
  const char* const start = scratch;
  scratch = std::ranges::copy(value.text(), scratch).out;
  while (true) {
    const std::size_t size = verbatim_size(rest);
    scratch = std::copy_n(rest.begin(), size, scratch);
    rest.remove_prefix(size);
    if (!rest.starts_with('\\')) break;
    if (!read_escape(rest, scratch)) return nullptr;
  }
  value.data = start;
  value.size = scratch - start;
  return rest.data();
}

inline const char* read_count(const char* const begin, const char* end,
                              std::int64_t& count) noexcept {
  constexpr std::ptrdiff_t max_digits = 14;
  std::uint64_t sum = 0;
  const char* at = begin;
  for (; at != end && is_digit(*at); ++at) sum = sum * 10 + (*at - '0');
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
    if (end == nullptr || !finish_number(value, end_of(text))) return std::nullopt;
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
    if (at != end && *at != '"') at = read_string({at, end}, scratch, value);
  } else if (type == Scalar::Type::count) {
    at = read_count(at, end, value.integer);
  } else if (type == Scalar::Type::space) {
    at = std::find_if(at, end, [](char c) { return c != ' '; });
  } else if (type == Scalar::Type::number) {
    at = std::find_if(at, end, [](char c) { return !is_in_number(c); });
  } else {
    at = read_counts(at, end);
  }
  value.spelt_size = at != nullptr ? at - value.spelt : 0;
  return at;
}

// Boost.JSON reads it, and sees the rest of the event too, so that it rounds as in the full
// decoder.
bool finish_number(ScalarValue& value, const char* end) {
  if (value.type != Scalar::Type::number) return true;
  if (value.spelt_size == 0) return false;
  json::basic_parser<NumberHandler> parser({}, NumberHandler{&value});
  boost::system::error_code error;
  return parser.write_some(false, value.spelt, end - value.spelt, error) >= value.spelt_size &&
         !error;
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
