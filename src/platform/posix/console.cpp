#include "platform/console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace cochat::platform {
namespace {

/// What a pipe with any room takes at once, and without another writer's bytes inside a line.
std::size_t next_write_size(std::string_view text) {
  if (text.size() <= PIPE_BUF) return text.size();
  const std::size_t line_end = text.rfind('\n', PIPE_BUF - 1);
  return line_end == std::string_view::npos ? PIPE_BUF : line_end + 1;
}

}  // namespace

/// Keeps a file or socket from getting the number of a standard stream that is closed, and so its
/// messages. Using that stream still fails.
void prepare_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

bool is_terminal(std::FILE* stream) noexcept { return isatty(fileno(stream)) == 1; }

std::optional<std::size_t> terminal_columns(std::FILE* stream) noexcept {
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

std::optional<std::size_t> read_some(FileHandle file, std::span<char> room) {
  while (true) {
    const std::optional<std::size_t> size = read_file(file, room, std::nullopt);
    if (size || errno != EAGAIN) return size;
    pollfd more{static_cast<int>(file), POLLIN, 0};
    poll(&more, 1, -1);
  }
}

bool has_unread_input() {
  int count = 0;
  return !is_terminal(stdin) && ioctl(STDIN_FILENO, FIONREAD, &count) == 0 && count != 0;
}

bool may_get_more_input() {
  // A pipe that has ended is ready, and so is any file.
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return !is_terminal(stdin) && poll(&input, 1, 0) == 0;
}

std::error_code write_all(std::FILE* stream, std::string_view text, bool (*gives_up)()) {
  while (!text.empty()) {
    const bool is_last_wait = gives_up();
    pollfd room{fileno(stream), POLLOUT, 0};
    const int ready = poll(&room, 1, 1000);
    if (ready == 0 && is_last_wait) return std::make_error_code(std::errc::interrupted);
    if (ready == 0) continue;
    const ssize_t size = ready < 0 ? -1 : write(room.fd, text.data(), next_write_size(text));
    if (size < 0 && errno != EINTR && errno != EAGAIN) return last_error();
    if (size > 0) text.remove_prefix(size);
  }
  return {};
}

}  // namespace cochat::platform
