#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace cochat::inline base {

/// Enough of a JSON parser to tell when an object or an array that comes in pieces is whole.
class JsonDepth {
 public:
  JsonDepth& add(std::string_view text) noexcept {
    for (const char c : text) {
      if (std::exchange(is_escaped_, false)) continue;
      if (c == '"') {
        is_in_string_ = !is_in_string_;
      } else if (is_in_string_) {
        is_escaped_ = c == '\\';
      } else if (c == '{' || c == '[') {
        ++depth_;
        has_opened_ = true;
      } else if (c == '}' || c == ']') {
        --depth_;
      }
    }
    return *this;
  }

  std::int64_t depth() const noexcept { return depth_; }
  bool has_opened() const noexcept { return has_opened_; }
  bool is_whole() const noexcept { return has_opened_ && depth_ <= 0; }
  bool is_open() const noexcept { return depth_ > 0; }

 private:
  std::int64_t depth_ = 0;
  bool has_opened_ = false;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace cochat::inline base
