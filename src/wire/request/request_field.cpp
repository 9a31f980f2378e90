#include "wire/request/request_field.hpp"

#include "base/errors.hpp"

namespace cochat::wire {
namespace {

/// The path from `value` to `wanted`, with a dot before each name, if that is within it.
std::optional<std::string> path_to(const json::value* wanted, const json::value* value) {
  if (value == wanted) return "";
  if (const json::object* members = value->if_object()) {
    for (const auto& [name, inner] : *members) {
      if (const auto rest = path_to(wanted, &inner)) return '.' + std::string(name) + *rest;
    }
  }
  const std::span<const json::value> items = items_of(value);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const auto rest = path_to(wanted, &items[i])) return '[' + std::to_string(i) + ']' + *rest;
  }
  return std::nullopt;
}

}  // namespace

void refuse_member(const std::string& path, std::string_view expected) {
  const std::string subject = path.empty() ? "the JSON" : '"' + path + '"';
  throw param_error(path, subject + " must be " + std::string(expected));
}

void RequestField::refuse(std::string_view expected) const {
  std::string path = std::string(root_name_) + path_to(nearest_, root_).value_or("") + beyond_;
  if (path.starts_with('.')) path.erase(0, 1);
  refuse_member(path, expected);
}

RequestField RequestField::operator[](std::string_view name) const {
  if (const json::value* found = value_ != nullptr ? member(object(), name) : nullptr)
    return at(*found);
  RequestField empty = *this;
  empty.value_ = nullptr;
  (empty.beyond_ += '.') += name;
  return empty;
}

const json::object& RequestField::object() const {
  if (value_ == nullptr || !value_->is_object()) refuse("an object");
  return value_->get_object();
}

std::string_view RequestField::text() const { return value_ != nullptr ? required_text() : ""; }

std::string_view RequestField::required_text() const {
  if (!is_text()) refuse("a string");
  return text_of(value_);
}

std::optional<bool> RequestField::flag() const {
  if (value_ == nullptr) return std::nullopt;
  if (!value_->is_bool()) refuse("true or false");
  return value_->get_bool();
}

}  // namespace cochat::wire
