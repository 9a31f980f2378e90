#pragma once

#include <cstddef>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>

namespace cochat::detail {

/// An enumeration that also keeps a name that it does not know. `Values` has an `enum Value`
/// that ends in `other`, and the `names` of the values before it.
template <class Values>
class OpenEnum : public Values {
 public:
  using Value = typename Values::Value;

  OpenEnum() = default;
  OpenEnum(Value value) noexcept : value_(value) {}
  explicit OpenEnum(std::string_view name) : value_(Values::other) {
    for (std::size_t i = 0; i < Values::names.size(); ++i) {
      if (Values::names[i] == name) value_ = static_cast<Value>(i);
    }
    if (value_ == Values::other) other_ = std::make_shared<const std::string>(name);
  }

  operator Value() const noexcept { return value_; }

  std::string_view name() const noexcept {
    if (value_ != Values::other) return Values::names[value_];
    return other_ ? std::string_view(*other_) : "other";
  }

  friend bool operator==(const OpenEnum& a, const OpenEnum& b) { return a.name() == b.name(); }
  friend bool operator==(const OpenEnum& a, Value b) noexcept { return a.value_ == b; }
  friend std::ostream& operator<<(std::ostream& out, const OpenEnum& value) {
    return out << value.name();
  }

 private:
  Value value_{};
  std::shared_ptr<const std::string> other_;
};

}  // namespace cochat::detail
