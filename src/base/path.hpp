#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// cochat's paths are UTF-8. On Windows, a `std::filesystem::path` may take a plain string for text
// in the program's code page, so the library converts only with these.
namespace cochat::inline base {

inline std::filesystem::path path_of(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

inline std::string path_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace cochat::inline base
