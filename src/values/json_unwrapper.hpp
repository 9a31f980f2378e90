#pragma once

#include <string>
#include <string_view>

namespace cochat::values {

/// Finds the JSON in the pieces of an answer. Where no server enforces a form, a model may think in
/// tags before it, and write it as Markdown. Any other text passes unchanged.
class JsonUnwrapper {
 public:
  /// What can be given out after `piece`.
  std::string add(std::string_view piece);
  /// What was held back, for a text that has ended.
  std::string finish();

 private:
  enum class Place { start, thinking, fence_line, fenced, string, escape, after_fence, plain };

  void take_start(std::string& out);
  void take(char c, std::string& out);

  Place place_ = Place::start;
  std::string held_;
};

inline std::string unwrapped_json(std::string_view text) {
  JsonUnwrapper unwrapper;
  const std::string json = unwrapper.add(text);
  return json + unwrapper.finish();
}

}  // namespace cochat::values
