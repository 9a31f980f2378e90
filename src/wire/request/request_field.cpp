#include "wire/request/request_field.hpp"

#include "base/errors.hpp"

namespace cochat::wire {

void refuse_member(const std::string& path, std::string_view expected) {
  const std::string subject = path.empty() ? "the JSON" : '"' + path + '"';
  throw param_error(path, subject + " must be " + std::string(expected));
}

RequestField RequestField::operator[](std::string_view name) const {
  return RequestField(value_ != nullptr ? member(object(), name) : nullptr,
                      (path_.empty() ? "" : path_ + '.').append(name));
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
