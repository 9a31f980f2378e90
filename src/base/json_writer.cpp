#include "base/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "base/json_string.hpp"
#include "base/text.hpp"

namespace cochat {
inline namespace base {
namespace {

/// Writes what stands for the bytes that start `text`, which cannot stand for themselves, and
/// removes them. It writes at most `unicode_escape_size` bytes.
char* write_escape(std::string_view& text, char* out) {
  static constexpr auto letters = [] {
    std::array<char, 256> all{};
    for (std::size_t i = 0; i < escaped_bytes.size(); ++i)
      all[escaped_bytes[i]] = escape_letters[i];
    return all;
  }();
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte >= 0x80) {
    text.remove_prefix(first_sequence(text).size);
    return std::ranges::copy(replacement_character, out).out;
  }
  text.remove_prefix(1);
  *out++ = '\\';
  if (letters[byte] != 0) {
    *out++ = letters[byte];
    return out;
  }
  constexpr std::string_view digits = "0123456789abcdef";
  return std::ranges::copy(std::array{'u', '0', '0', digits[byte >> 4], digits[byte & 15]}, out)
      .out;
}

}  // namespace

// Prose and code have an escape every few words, so short runs are gathered before they are
// appended.
void append_json_string(std::string& out, std::string_view text) {
  constexpr std::size_t room = 1024;
  std::array<char, room + unicode_escape_size + 1> buffer;  // Only what was written is read.
  char* end = buffer.data();
  *end++ = '"';
  while (!text.empty()) {
    const std::size_t size = verbatim_size(text);
    if (end - buffer.data() + size > room) {
      out.append(buffer.data(), end - buffer.data()).append(text, 0, size);
      end = buffer.data();
    } else {
      end = std::copy_n(text.begin(), size, end);
    }
    text.remove_prefix(size);
    if (!text.empty()) end = write_escape(text, end);
  }
  *end++ = '"';
  out.append(buffer.data(), end - buffer.data());
}

void append_json_number(std::string& out, double number) {
  if (std::isnan(number)) {
    out += "null";
  } else if (std::isinf(number)) {
    out += number < 0 ? "-1e999" : "1e999";
  } else {
    std::array<char, 32> digits{};
    out.append(digits.data(), std::to_chars(digits.data(), &digits.back(), number).ptr);
  }
}

void append_json_object(std::string& out, const json::object& object) {
  JsonWriter(out, &object).close();
}

void append_json_value(std::string& out, const json::value& value) {
  switch (value.kind()) {
    case json::kind::object:
      return append_json_object(out, value.get_object());
    case json::kind::array:
      return append_json_array(out, value.get_array(), append_json_value);
    case json::kind::string:
      return append_json_string(out, value.get_string());
    case json::kind::int64:
      return append_json(out, value.get_int64());
    case json::kind::uint64:
      return append_json(out, value.get_uint64());
    case json::kind::bool_:
      return append_json(out, value.get_bool());
    case json::kind::null:
      return append_json(out, nullptr);
    case json::kind::double_: {
      const std::size_t start = out.size();
      append_json_number(out, value.get_double());
      // A double stays a double when it is read again.
      if (out.find_first_not_of("-0123456789", start) == std::string::npos) out += ".0";
    }
  }
}

JsonWriter::JsonWriter(std::string& out, const json::object* extra)
    : out_(&out), extra_(extra != nullptr && !extra->empty() ? extra : nullptr) {
  out += '{';
}

bool JsonWriter::key(std::string_view name) {
  if (is_replaced(name)) return false;
  write_key(name);
  return true;
}

JsonWriter JsonWriter::open(std::string_view name, const json::object* members) {
  write_key(name);
  const json::value* nested = extra_ != nullptr ? extra_->if_contains(name) : nullptr;
  if (nested != nullptr) merged_.push_back(name);
  return JsonWriter(*out_, members == nullptr && nested != nullptr ? nested->if_object() : members);
}

JsonArrayWriter JsonWriter::open_array(std::string_view name) {
  write_key(name);
  return JsonArrayWriter(*out_);
}

void JsonWriter::close() {
  if (extra_ != nullptr) {
    for (const auto& [name, value] : *extra_) {
      if (std::ranges::find(merged_, std::string_view(name)) != merged_.end()) continue;
      write_key(name);
      append_json_value(*out_, value);
    }
  }
  *out_ += '}';
}

void JsonWriter::write_key(std::string_view name) {
  if (!std::exchange(is_empty_, false)) *out_ += ',';
  append_json_string(*out_, name);
  *out_ += ':';
}

}  // namespace base

std::string to_json(const json::value& value) {
  std::string out;
  append_json_value(out, value);
  return out;
}

}  // namespace cochat
