#include "support/files.hpp"

#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "support/system.hpp"

namespace cochat::test {

std::string source_path(std::string_view relative) {
  return (std::filesystem::absolute(COCHAT_SOURCE_DIR) / relative).generic_string();
}

std::string program_path(std::string_view name) {
  if ((' ' + std::string(declared_programs()) + ' ').find(' ' + std::string(name) + ' ') ==
      std::string::npos) {
    throw std::logic_error("add " + std::string(name) + " to PROGRAMS in tests/CMakeLists.txt");
  }
  return (std::filesystem::absolute(COCHAT_PROGRAM_DIR) / name).generic_string() +
         (is_windows ? ".exe" : "");
}

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

TempDir::TempDir() {
  do {
    path_ = std::filesystem::temp_directory_path() /
            ("cochat-" + std::to_string(std::random_device()()));
  } while (!std::filesystem::create_directory(path_));
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path(name);
}

}  // namespace cochat::test
