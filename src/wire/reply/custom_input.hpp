#pragma once

#include <string>
#include <string_view>

namespace cochat::wire {

/// The one parameter of a function that stands for a custom tool.
inline constexpr std::string_view custom_input_name = "input";

/// Finds the text of that parameter in the pieces of a call's arguments. Arguments that start with
/// it are passed on as they come, since a patch can take a small model minutes. Others wait.
class CustomInput {
 public:
  /// What can be given out after `piece`.
  std::string add(std::string_view piece);
  /// What was held back, for a call that has ended. Arguments that have no such text are the text.
  std::string take_rest();
  /// For a call that has ended: false if it has JSON with no end, or a quote that ends its text too
  /// soon.
  bool is_sound() const;
  std::size_t held_bytes() const noexcept { return held_.size(); }

 private:
  enum class Place { start, text, after_text, other_form, broken };

  void take_start();
  std::string take_text();

  Place place_ = Place::start;
  std::string held_;
};

}  // namespace cochat::wire
