#include "base/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cochat/json.hpp>

#include "base/json_string.hpp"

namespace cochat {
inline namespace base {
namespace {

/// Appends a number, a boolean or null.
void append_scalar(std::string& out, const json::value& value) {
  if (value.is_null()) return append_json(out, nullptr);
  if (value.is_bool()) return append_json(out, value.get_bool());
  if (value.is_int64()) return append_json(out, value.get_int64());
  if (value.is_uint64()) return append_json(out, value.get_uint64());
  const std::size_t start = out.size();
  append_json_number(out, value.get_double());
  // A double stays a double when it is read again.
  if (out.find_first_not_of("-0123456789", start) == std::string::npos) out += ".0";
}

/// Gathers the many short pieces of some JSON, and appends them to a text together.
class PieceWriter {
 public:
  explicit PieceWriter(std::string& out) : out_(&out) { end_ = buffer_.data(); }

  std::string& flush() {
    const char* const end = std::exchange(end_, buffer_.data());
    return out_->append(buffer_.data(), end - buffer_.data());
  }

  PieceWriter& add(char mark) {
    if (end_ > buffer_.data() + enough) flush();
    *end_++ = mark;
    return *this;
  }

  PieceWriter& add(std::string_view text) {
    add('"');
    const char* const end = text.data() + text.size();
    for (const char* at = text.data();; flush()) {
      const std::ptrdiff_t most = (&buffer_.back() - end_) / std::ptrdiff_t{unicode_escape_size};
      at = escape_json(at, at + std::min(end - at, most), end, end_);
      if (at == end) return add('"');
    }
  }

  PieceWriter& add_object(const json::object& members) {
    add('{');
    for (const json::key_value_pair& each : members) {
      if (&each != members.begin()) add(',');
      add(each.key()).add(':').add_value(each.value());
    }
    return add('}');
  }

  PieceWriter& add_value(const json::value& value) {
    if (value.is_string()) return add(value.get_string());
    if (value.is_object()) return add_object(value.get_object());
    if (value.is_array()) return add_array(value.get_array());
    append_scalar(flush(), value);
    return *this;
  }

 private:
  static constexpr std::size_t enough = 4096;

  PieceWriter& add_array(const json::array& items) {
    add('[');
    for (const json::value& item : items) {
      if (&item != items.begin()) add(',');
      add_value(item);
    }
    return add(']');
  }

  std::string* out_;
  std::array<char, 3 * enough> buffer_;  // Only what was written is read.
  char* end_;
};

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  PieceWriter(out).add(text).flush();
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
  PieceWriter(out).add_object(object).flush();
}

void append_json_value(std::string& out, const json::value& value) {
  PieceWriter(out).add_value(value).flush();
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
  PieceWriter pieces(*out_);
  if (!std::exchange(is_empty_, false)) pieces.add(',');
  pieces.add(name).add(':').flush();
}

}  // namespace base

std::string to_json(const json::value& value) {
  std::string out;
  append_json_value(out, value);
  return out;
}

}  // namespace cochat
