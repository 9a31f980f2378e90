#include "base/json_parser.hpp"

#include <algorithm>
#include <array>
#include <boost/json/error.hpp>
#include <boost/json/value_stack.hpp>
#include <limits>

#include "base/json_number.hpp"
#include "base/json_string.hpp"
#include "base/text.hpp"

namespace cochat::inline base {
namespace {

void replace_surrogates_in(char* text, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (leading_surrogate({text + i, size - i}) != 0) replacement_character.copy(text + i, 3);
  }
}

/// Gives the whole of a text to a `Stack`, which is a `ValueStack` or a `JsonTree`. Each step takes
/// where to start, and returns where it ended, or null after a mistake.
template <class Stack>
class JsonParser {
 public:
  JsonParser(std::string_view text, Stack& stack)
      : start_(text.empty() ? "" : text.data()), end_(start_ + text.size()), stack_(stack) {}

  JsonVerdict parse(std::size_t max_depth) && {
    const char* const at = read_value(start_, max_depth);
    if (at != nullptr && skip_space(at) != end_) error_ = json::error::extra_data;
    if (error_) return {*error_};
    return {{}, was_repaired_};
  }

 private:
  enum class StringUse { key, value };

  char byte_at(const char* at) const noexcept { return at != end_ ? *at : '\0'; }

  const char* skip_space(const char* at) const noexcept {
    while (at != end_ && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
      ++at;
    return at;
  }

  [[gnu::noinline]] const char* fail(const char* at,
                                     json::error error = json::error::syntax) noexcept {
    error_ = at == end_ ? json::error::incomplete : error;
    return nullptr;
  }

  /// Reads `mark`, which white space may come before.
  bool take(const char*& at, char mark) const noexcept {
    if (byte_at(at) != mark) {
      at = skip_space(at);
      if (byte_at(at) != mark) return false;
    }
    ++at;
    return true;
  }

  const char* read_value(const char* at, std::size_t depth_left) {
    switch (byte_at(at = skip_space(at))) {
      case '"':
        return read_string<StringUse::value>(at + 1);
      case '{':
        return depth_left > 0 ? read_object(at + 1, depth_left - 1)
                              : fail(at, json::error::too_deep);
      case '[':
        return depth_left > 0 ? read_array(at + 1, depth_left - 1)
                              : fail(at, json::error::too_deep);
      case 't':
        stack_.push_bool(true);
        return read_word(at, "true");
      case 'f':
        stack_.push_bool(false);
        return read_word(at, "false");
      case 'n':
        stack_.push_null();
        return read_word(at, "null");
      default:
        return read_number(at);
    }
  }

  const char* read_word(const char* at, std::string_view word) noexcept {
    if (is_same_name({at, std::min<std::size_t>(end_ - at, word.size())}, word))
      return at + word.size();
    return fail(std::mismatch(at, end_, word.begin(), word.end()).first);
  }

  [[gnu::noinline, gnu::flatten]] const char* read_object(const char* at, std::size_t depth_left) {
    std::size_t size = 0;
    stack_.push_start();
    if (!take(at, '}')) {
      do {
        if (!take(at, '"')) return fail(at);
        at = read_string<StringUse::key>(at);
        if (at == nullptr) return nullptr;
        if (!take(at, ':')) return fail(at);
        at = read_value(at, depth_left);
        if (at == nullptr) return nullptr;
        ++size;
      } while (take(at, ','));
      if (!take(at, '}')) return fail(at);
    }
    stack_.push_object(size);
    return at;
  }

  [[gnu::noinline, gnu::flatten]] const char* read_array(const char* at, std::size_t depth_left) {
    std::size_t size = 0;
    stack_.push_start();
    if (!take(at, ']')) {
      do {
        at = read_value(at, depth_left);
        if (at == nullptr) return nullptr;
        ++size;
      } while (take(at, ','));
      if (!take(at, ']')) return fail(at);
    }
    stack_.push_array(size);
    return at;
  }

  const char* read_number(const char* const start) {
    const char* at = start;
    JsonNumber number{};
    if (!read_json_number(at, end_, number)) return read_python_number(start, at);
    if (number.kind == json::kind::int64) {
      stack_.push_int64(number.integer);
    } else if (number.kind == json::kind::uint64) {
      stack_.push_uint64(number.large);
    } else {
      stack_.push_double(number.real);
    }
    return at;
  }

  /// Python's json module writes `NaN`, `Infinity` and `-Infinity`. `at` is where a number failed.
  [[gnu::noinline]] const char* read_python_number(const char* const start, const char* at) {
    const std::string_view sign(start, at);
    was_repaired_ = true;
    if (byte_at(at) == 'N' && sign.empty()) {
      stack_.push_null();
      return read_word(at, "NaN");
    }
    if (byte_at(at) != 'I' || !is_one_of(sign, {"", "-"})) return fail(at);
    constexpr double infinity = std::numeric_limits<double>::infinity();
    stack_.push_double(sign.empty() ? infinity : -infinity);
    return read_word(at, "Infinity");
  }

  template <StringUse use>
  const char* read_string(const char* const start) {
    const char* at = start + plain_size({start, end_});
    std::string_view text(start, at);
    if (byte_at(at) != '"') at = read_escaped(start, use, text);
    if (at == nullptr) return nullptr;
    if constexpr (use == StringUse::key) {
      stack_.push_key(text);
    } else {
      stack_.push_string(text);
    }
    return at + 1;
  }

  /// Gives the stack all of a string but its last part, which it leaves in `text`. That comes as
  /// the plain start of the string. It returns the closing quote.
  [[gnu::noinline]] const char* read_escaped(const char* at, StringUse use,
                                             std::string_view& text) {
    constexpr std::size_t longest_escape = 2 * unicode_escape_size;
    if (text.size() > buffer_.size()) {
      at += text.size();
      stack_.push_chars(text);
    }
    while (true) {
      const char* const limit = at + std::min<std::size_t>(end_ - at, buffer_.size());
      char* out = buffer_.data();
      at = unescape_json(at, limit, out);
      text = {buffer_.data(), out};
      if (byte_at(at) == '"') return at;
      stack_.push_chars(text);
      const bool may_be_cut = limit != end_ && limit - at < std::ptrdiff_t{longest_escape};
      if (!may_be_cut) at = repair_character(at, use);
      if (at == nullptr) return nullptr;
    }
  }

  /// Reads what is not valid in a string, if it is a lone surrogate or bytes that are not UTF-8.
  const char* repair_character(const char* at, StringUse use) {
    const std::string_view rest(at, end_);
    was_repaired_ = true;
    if (const std::optional<char32_t> surrogate = unicode_escape(rest)) {
      std::string bytes;
      append_code_point(bytes, *surrogate);
      // A key cannot be mended once it is in an object.
      stack_.push_chars(use == StringUse::key ? replacement_character : bytes);
      return at + unicode_escape_size;
    }
    if (rest.starts_with("\\u")) {
      const std::size_t digits = rest.find_first_not_of("0123456789abcdefABCDEF", 2);
      return fail(at + std::min(digits, rest.size()), json::error::expected_hex_digit);
    }
    if (rest.starts_with('\\')) return fail(at + 1);
    if ((byte_at(at) & 0x80) == 0) return fail(at);
    stack_.push_chars(replacement_character);
    return at + first_sequence(rest).size;
  }

  const char* start_;
  const char* end_;
  std::optional<json::error> error_;
  bool was_repaired_ = false;
  Stack& stack_;
  std::array<char, 4096> buffer_;  // Not cleared: only what was written is read.
};

struct ValueStack : json::value_stack {
  using value_stack::value_stack;
  static void push_start() noexcept {}
};

}  // namespace

ParsedJson parse_leniently(std::string_view text, std::size_t max_depth,
                           const json::storage_ptr& storage, const json::storage_ptr& scratch) {
  alignas(json::value) std::array<unsigned char, 2048> first_memory;  // Written before it is read.
  ValueStack stack(scratch, first_memory.data(), first_memory.size());
  stack.reset(storage);
  const JsonVerdict verdict = JsonParser(text, stack).parse(max_depth);
  return {verdict, verdict.error ? json::value() : stack.release()};
}

ParsedNode parse_leniently(std::string_view text, std::size_t max_depth, JsonTree& tree) {
  // A node has 32 bits for a size, and a repair can triple that of a string.
  if (text.size() > UINT32_MAX / 3) return {{json::error::string_too_large}};
  tree.begin(text);
  const JsonVerdict verdict = JsonParser(text, tree).parse(max_depth);
  return {verdict, verdict.error ? nullptr : &tree.release()};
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
