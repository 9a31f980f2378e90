#include "cli/common/terminal.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cochat/text.hpp>
#include <cstdlib>
#include <sstream>
#include <system_error>

#include "cli/common/process.hpp"

namespace cochat::cli {
namespace {

bool is_stdout_given_up = false;
bool is_stderr_given_up = false;

/// What a pipe with any room takes at once, and without another writer's bytes inside a line.
std::size_t next_write_size(std::string_view text) {
  if (text.size() <= PIPE_BUF) return text.size();
  const std::size_t line_end = text.rfind('\n', PIPE_BUF - 1);
  return line_end == std::string_view::npos ? PIPE_BUF : line_end + 1;
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

bool has_colour(std::FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  return is_terminal(stream) && (no_colour == nullptr || *no_colour == '\0');
}

int write_all(int descriptor, std::string_view text, bool (*gives_up)()) {
  while (!text.empty()) {
    const bool is_last_wait = gives_up();
    pollfd room{descriptor, POLLOUT, 0};
    const int ready = poll(&room, 1, 1000);
    if (ready == 0 && is_last_wait) return EINTR;
    if (ready == 0) continue;
    const ssize_t size = ready < 0 ? -1 : write(descriptor, text.data(), next_write_size(text));
    if (size < 0 && errno != EINTR && errno != EAGAIN) return errno;
    if (size > 0) text.remove_prefix(size);
  }
  return 0;
}

void write_now(std::FILE* stream, std::string_view text) {
  bool& is_given_up = stream == stdout ? is_stdout_given_up : is_stderr_given_up;
  if (is_given_up) return;
  const int error = write_all(fileno(stream), text, [] { return interrupt_signal() != 0; });
  is_given_up = error == EINTR;
  if (error != 0 && !is_given_up && stream == stdout) {
    throw std::system_error(error, std::generic_category(), "cannot write the output");
  }
}

bool was_output_cut() { return is_stdout_given_up; }

void print_error(std::string_view message) {
  write_now(stderr, "cochat: " + printable(message) + '\n');
}

void print_error(const Error& error) { print_error((std::ostringstream() << error).str()); }

}  // namespace cochat::cli
