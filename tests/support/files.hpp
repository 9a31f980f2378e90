#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "platform/path.hpp"

namespace cochat::test {

/// A file of the checkout, from its path there.
std::string source_path(std::string_view relative);
/// The `PROGRAMS` of this test program in tests/CMakeLists.txt, with spaces between them.
std::string_view declared_programs();

/// A program of this build, such as "cochat" or "hello". Throws unless it is one of those.
std::string program_path(std::string_view name);
/// The bytes of a file.
std::string read_file(const std::string& path);

/// A folder that is removed with all its files.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  /// The path of `name` in the folder.
  std::string path(std::string_view name = "") const { return path_ + std::string(name); }
  /// Writes a file, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;  // It ends in a slash.
};

}  // namespace cochat::test
