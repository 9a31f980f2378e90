#pragma once

#include <filesystem>
#include <string>

#include "platform/child.hpp"

namespace cochat::platform {

/// A command as `CreateProcessW()` takes it, with all arguments in one line.
struct CommandLine {
  /// Each argument arrives as it is. Throws a `std::runtime_error` if that cannot be.
  CommandLine(const std::filesystem::path& file, const Command& command);

  std::wstring program;
  std::wstring line;
  std::wstring variables;
};

/// Where cmd.exe is.
std::wstring shell_path();

}  // namespace cochat::platform
