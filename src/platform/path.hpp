#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// cochat's paths are UTF-8. On Windows, a `std::filesystem::path` takes a plain string for text in
// the program's code page, or with MinGW's GCC 12 for Latin-1, so cochat converts only with these.
namespace cochat::platform {

std::filesystem::path path_of(std::string_view text);
std::string path_text(const std::filesystem::path& path);
/// MinGW's `std::filesystem::absolute()` takes a network share for a folder of the current drive.
std::filesystem::path full_path(const std::filesystem::path& path);
/// The same with no `.` or `..`, whatever links they follow.
std::filesystem::path normal_path(const std::filesystem::path& path);

}  // namespace cochat::platform

namespace cochat {

using platform::full_path;
using platform::path_of;
using platform::path_text;

}  // namespace cochat
