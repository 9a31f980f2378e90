#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// cochat's paths are UTF-8. On Windows, a `std::filesystem::path` takes a plain string for text in
// the program's code page, or with MinGW's GCC 12 for Latin-1, so cochat converts only with these.
namespace cochat::platform {

std::filesystem::path path_of(std::string_view text);
std::string path_text(const std::filesystem::path& path);

}  // namespace cochat::platform

namespace cochat {

using platform::path_of;
using platform::path_text;

}  // namespace cochat
