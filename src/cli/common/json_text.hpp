#pragma once

#include <cstddef>
#include <string_view>

namespace cochat::cli {

/// The size of the string that `json` starts with, with its quotes. `json` must be valid.
inline std::size_t json_string_size(std::string_view json) {
  std::size_t end = 1;
  while (json[end] != '"') end += json[end] == '\\' ? 2 : 1;
  return end + 1;
}

}  // namespace cochat::cli
