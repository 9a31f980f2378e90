#include "input.hpp"

#include <array>
#include <cerrno>
#include <cochat/json.hpp>
#include <cstdio>
#include <cstring>
#include <memory>

namespace cochat::cli {

std::string read_input(const std::string& path) {
  const auto close = [](std::FILE* file) {
    if (file != stdin) std::fclose(file);
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw UsageError("cannot read " + path + ": " + std::strerror(errno));
  }
  return bytes;
}

boost::json::value read_json_input(const std::string& path) {
  return reading(path, [&] { return parse_json(read_input(path)); });
}

}  // namespace cochat::cli
