#include "support/system.hpp"

#include <poll.h>
#include <regex.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "support/patterns.hpp"

namespace cochat::test {

bool is_under_wine() { return false; }

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

void unset_variable(const std::string& name) { unsetenv(name.c_str()); }

bool has_pattern(std::string_view text, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw std::invalid_argument("bad pattern: " + pattern);
  const bool is_found = regexec(&compiled, std::string(text).c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return is_found;
}

bool has_started_threads() { return __libc_single_threaded == 0; }

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

std::size_t limit_descriptors(std::size_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t old = std::exchange(limit.rlim_cur, count);
  setrlimit(RLIMIT_NOFILE, &limit);
  return old;
}

bool is_private(const std::string& file) {
  return std::filesystem::status(file).permissions() == std::filesystem::perms(0600);
}

void kill_process(std::int64_t process) { kill(static_cast<pid_t>(process), SIGKILL); }

bool has_died(std::int64_t process, int wait_ms) {
  pollfd handle{static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN, 0};
  if (handle.fd < 0) return errno == ESRCH;
  const bool has_ended = poll(&handle, 1, wait_ms) == 1;
  close(handle.fd);
  return has_ended;
}

bool has_no_child() { return waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD; }

}  // namespace cochat::test
