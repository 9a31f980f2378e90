#pragma once

#include <boost/json/value.hpp>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/namespaces.hpp"

namespace cochat::inline base {

// Boost.JSON's serializer needs a copy of the data as a value, passes bad UTF-8 on, and writes
// 0.7 as 7E-1. These write straight from cochat's types.

/// Appends a quoted string. Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);
/// Appends the shortest form that reads back the same. NaN is null, and infinity 1e999.
void append_json_number(std::string& out, double number);
void append_json_value(std::string& out, const json::value& value);
void append_json_object(std::string& out, const json::object& object);

/// Appends a string, a number, a boolean or a JSON value.
template <class T>
void append_json(std::string& out, const T& value) {
  if constexpr (std::same_as<T, json::value>) {
    append_json_value(out, value);
  } else if constexpr (std::same_as<T, json::object>) {
    append_json_object(out, value);
  } else if constexpr (std::is_null_pointer_v<T>) {
    out += "null";
  } else if constexpr (std::same_as<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::integral<T>) {
    out += std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    append_json_number(out, value);
  } else {
    append_json_string(out, value);
  }
}

/// Appends an array, with `append_item(out, item)` for each item.
template <class Range, class AppendItem>
void append_json_array(std::string& out, const Range& items, AppendItem append_item);

class JsonArrayWriter;

/// Appends one object. The members of `extra` come last, and replace others of the same name.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out, const json::object* extra = nullptr);

  /// Whether `extra` has a member that replaces one of this name.
  bool is_replaced(std::string_view name) const {
    return extra_ != nullptr && extra_->contains(name);
  }

  /// Starts a member, whose value the caller appends next. False if `extra` replaces it.
  bool key(std::string_view name);
  template <class T>
  void add(std::string_view name, const T& value) {
    if (key(name)) append_json(*out_, value);
  }
  /// Adds the member if it is set.
  template <class T>
  void add(std::string_view name, const std::optional<T>& value) {
    if (value) add(name, *value);
  }
  /// Adds the member, as null if it is not set.
  template <class T>
  void add_or_null(std::string_view name, const std::optional<T>& value) {
    value ? add(name, *value) : add(name, nullptr);
  }

  /// Adds the member if it is not empty.
  void add_text(std::string_view name, std::string_view text) {
    if (!text.empty()) add(name, text);
  }
  /// Adds the array if it is not empty.
  template <class Range, class AppendItem>
  void add_array(std::string_view name, const Range& items, AppendItem append_item) {
    if (!items.empty() && key(name)) append_json_array(*out_, items, append_item);
  }
  /// Starts an object whose own extra is `members`, or else `extra[name]`. Close it before using
  /// this one again.
  JsonWriter open(std::string_view name, const json::object* members = nullptr);
  /// Starts an array that is not replaced. Close it before using this object again.
  JsonArrayWriter open_array(std::string_view name);

  /// Writes `extra` and the closing brace.
  void close();

 private:
  void write_key(std::string_view name);

  std::string* out_;
  const json::object* extra_;
  std::vector<std::string_view> merged_;
  bool is_empty_ = true;
};

/// Appends one array.
class JsonArrayWriter {
 public:
  explicit JsonArrayWriter(std::string& out) : out_(&out) { out += '['; }

  template <class T>
  void add(const T& item) {
    append_json(next(), item);
  }

  /// Starts an object. Close it before using this array again.
  JsonWriter open(const json::object* extra = nullptr) { return JsonWriter(next(), extra); }

  /// Starts an item, which the caller appends to the result.
  std::string& next() { return std::exchange(is_empty_, false) ? *out_ : *out_ += ','; }

  void close() { *out_ += ']'; }

 private:
  std::string* out_;
  bool is_empty_ = true;
};

template <class Range, class AppendItem>
void append_json_array(std::string& out, const Range& items, AppendItem append_item) {
  JsonArrayWriter array(out);
  for (const auto& item : items) append_item(array.next(), item);
  array.close();
}

}  // namespace cochat::inline base
