#include "cli/common/input.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cochat/json.hpp>
#include <cstring>

namespace cochat::cli {
namespace {

[[noreturn]] void refuse_unreadable(const std::string& path) {
  throw UsageError("cannot read " + path + ": " + std::strerror(errno));
}

}  // namespace

File open_input(const std::string& path) {
  if (path == "-") return {stdin, [](std::FILE*) { return 0; }};
  File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) refuse_unreadable(path);
  return file;
}

std::string read_block(std::FILE* file, const std::string& path) {
  std::string block(65536, '\0');
  std::size_t size = 0;
  while (size < block.size() && std::feof(file) == 0) {
    size += std::fread(&block[size], 1, block.size() - size, file);
    if (std::ferror(file) == 0) continue;
    if (errno != EAGAIN) refuse_unreadable(path);
    std::clearerr(file);  // The pipe is set not to block.
    pollfd more{fileno(file), POLLIN, 0};
    poll(&more, 1, -1);
  }
  block.resize(size);
  return block;
}

bool has_unread_input() {
  int count = 0;
  return isatty(STDIN_FILENO) == 0 && ioctl(STDIN_FILENO, FIONREAD, &count) == 0 && count != 0;
}

bool may_get_more_input() {
  // A pipe that has ended is ready, and so is any file.
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return isatty(STDIN_FILENO) == 0 && poll(&input, 1, 0) == 0;
}

std::string read_input(const std::string& path) {
  const File file = open_input(path);
  std::string bytes;
  for (std::string block; !(block = read_block(file.get(), path)).empty();) bytes += block;
  return bytes;
}

boost::json::value read_json_input(const std::string& path) {
  return reading(path, [&] { return parse_json(read_input(path)); });
}

}  // namespace cochat::cli
