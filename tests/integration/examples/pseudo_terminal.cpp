#include "pseudo_terminal.hpp"

#ifndef _WIN32
#include <pty.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#endif

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include "support/files.hpp"
#include "support/system.hpp"

namespace cochat::test {

#ifdef _WIN32

PseudoTerminal::PseudoTerminal(std::vector<std::string>) {
  skip_test("It needs a pseudo-terminal. tests/platforms/on_wine.cpp tests the console instead.");
}
PseudoTerminal::~PseudoTerminal() = default;
void PseudoTerminal::type(std::string_view) const {}
std::string PseudoTerminal::expect(std::string_view) { return unread_; }
int PseudoTerminal::wait() { return id_ + master_; }

#else

PseudoTerminal::PseudoTerminal(std::vector<std::string> command) {
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  const winsize size{24, 200, 0, 0};
  id_ = forkpty(&master_, nullptr, nullptr, &size);
  if (id_ < 0) throw std::system_error(errno, std::generic_category());
  if (id_ == 0) {
    execvp(argv[0], argv.data());
    _exit(127);
  }
}

PseudoTerminal::~PseudoTerminal() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(master_);
}

void PseudoTerminal::type(std::string_view keys) const {
  termios mode{};
  while (read_file("/proc/" + std::to_string(id_) + "/stat").find(") R ") != std::string::npos ||
         (tcgetattr(master_, &mode) == 0 && (mode.c_lflag & ICANON) != 0)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (write(master_, keys.data(), keys.size()) != std::ssize(keys)) {
    throw std::system_error(errno, std::generic_category());
  }
}

bool PseudoTerminal::read_more() {
  std::array<char, 4096> buffer{};
  const ssize_t size = read(master_, buffer.data(), buffer.size());
  if (size > 0) unread_.append(buffer.data(), size);
  return size > 0;
}

std::string PseudoTerminal::expect(std::string_view text) {
  while (unread_.find(text) == std::string::npos) {
    if (!read_more()) throw std::runtime_error("no \"" + std::string(text) + "\" in: " + unread_);
  }
  const std::size_t end = unread_.find(text) + text.size();
  return std::exchange(unread_, unread_.substr(end)).substr(0, end);
}

int PseudoTerminal::wait() {
  while (read_more()) unread_.clear();
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#endif

}  // namespace cochat::test
