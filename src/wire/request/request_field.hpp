#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/json_access.hpp"

namespace cochat::wire {

/// Throws an `Error` of kind `invalid_request` which says what the member at `path` must be.
[[noreturn]] void refuse_member(const std::string& path, std::string_view expected);

/// A place in the body of a caller's request. It may be empty, and null counts as empty. Reading it
/// as what it is not throws a refusal that names the place.
class RequestField {
 public:
  /// The root of a tree, which must not change while it is read. `name` must be a literal.
  explicit RequestField(const json::value* value, std::string_view name = "")
      : root_(value), root_name_(name), value_(value), nearest_(value) {}

  explicit operator bool() const noexcept { return value_ != nullptr; }
  const json::value* get() const noexcept { return value_; }
  bool is_text() const noexcept { return value_ != nullptr && value_->is_string(); }
  [[noreturn]] void refuse(std::string_view expected) const;

  /// It must be an object, if it is not empty.
  RequestField operator[](std::string_view name) const;
  const json::object& object() const;
  std::string_view text() const;
  std::string_view required_text() const;
  std::optional<bool> flag() const;

  template <class Number>
  std::optional<Number> number() const {
    if (value_ == nullptr) return std::nullopt;
    boost::system::error_code error;
    const auto number = value_->to_number<Number>(error);
    if (error) refuse(std::is_integral_v<Number> ? "a whole number" : "a number");
    return number;
  }

  /// Calls `visit` with the field of each item of an array.
  template <class Visit>
  void each(Visit visit) const {
    if (value_ != nullptr && !value_->is_array()) refuse("an array");
    for (const json::value& item : items_of(value_)) visit(at(item));
  }

 private:
  RequestField at(const json::value& inner) const {
    RequestField field(root_, root_name_);
    field.value_ = field.nearest_ = &inner;
    return field;
  }

  // Only a refusal needs the path, and finds it by searching from the root.
  const json::value* root_;
  std::string_view root_name_;
  const json::value* value_;
  const json::value* nearest_;  // The value, or the last one on the way to an empty place.
  std::string beyond_;          // The rest of that way, with a dot before each name.
};

}  // namespace cochat::wire
