#include "posix.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "../terminal.hpp"

namespace repl::terminal {
namespace {

std::string typed_ahead;  // What was entered before a question, and waits for the next entry.

/// Adds all that waits in the terminal to `input`, and the rest of a paste that is under way.
void take_waiting(std::string& input) {
  while (true) {
    const std::size_t start = input.rfind(paste_start);
    const bool is_in_paste = start != input.npos && input.find(paste_end, start) == input.npos;
    pollfd terminal{STDIN_FILENO, POLLIN, 0};
    std::array<char, 4096> block{};
    if (poll(&terminal, 1, is_in_paste ? 5000 : 50) <= 0) return;
    const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
    if (size <= 0) return;
    input.append(block.data(), size);
  }
}

}  // namespace

void prepare() {
  setenv("LC_ALL", "C.UTF-8", 1);  // Readline goes by this variable.
  std::setlocale(LC_CTYPE, "");
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

void keep_from_this_thread(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

const char* home() { return std::getenv("HOME"); }

Line ask(const char* prompt) {
  std::string earlier = std::exchange(typed_ahead, {});
  take_waiting(earlier);
  Line answer = edit_line(prompt);
  typed_ahead = std::move(earlier);
  return answer;
}

std::optional<unsigned char> next_byte() {
  unsigned char byte = 0;
  errno = 0;
  if (typed_ahead.empty()) {
    if (::read(STDIN_FILENO, &byte, 1) != 1) return std::nullopt;
  } else {
    byte = typed_ahead.front();
    typed_ahead.erase(0, 1);
  }
  return byte;
}

std::optional<std::string> read_paste(const std::function<int()>& next_key) {
  std::string text;
  for (int previous = 0, key = 0; !text.ends_with(paste_end); previous = key) {
    key = next_key();
    if (key < 0) return std::nullopt;
    if (key == '\0' || (key == '\n' && previous == '\r')) continue;
    text += key == '\r' ? '\n' : static_cast<char>(key);
  }
  return text.substr(0, text.size() - paste_end.size());
}

}  // namespace repl::terminal
