#include "support/files.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "platform/file.hpp"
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

std::string read_file(const std::string& path) {
  const std::ifstream file(path_of(path), std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

TempDir::TempDir() {
  const std::filesystem::path made =
      std::filesystem::temp_directory_path() / ("cochat" + platform::random_suffix());
  create_directory(made);
  permissions(made, std::filesystem::perms::owner_all);
  path_ = path_text(made) + '/';
  std::ranges::replace(path_, '\\', '/');
}

// MinGW's `remove_all()` never returns if a file is in use.
TempDir::~TempDir() {
  std::error_code ignored;
  std::vector<std::filesystem::path> all{path_of(path_)};
  for (const auto& each : std::filesystem::recursive_directory_iterator(all[0], ignored))
    all.push_back(each.path());
  for (; !all.empty(); all.pop_back()) std::filesystem::remove(all.back(), ignored);
}

std::string TempDir::write(std::string_view name, std::string_view bytes) const {
  std::ofstream(path_of(path(name)), std::ios::binary) << bytes;
  return path(name);
}

}  // namespace cochat::test
