#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

// What tests need of the operating system. `posix` and `windows` each have the sources.
namespace cochat::test {

#ifdef _WIN32
inline constexpr bool is_windows = true;
inline constexpr int SIGHUP = 1;
inline constexpr int SIGKILL = 9;
#else
inline constexpr bool is_windows = false;
#endif

/// Ends the test as skipped, from any depth. The platforms' runs list each such test and reason.
[[noreturn]] void skip_test(const std::string& reason);

inline void skip_on_windows(const std::string& reason) {
  if (is_windows) skip_test(reason);
}

bool is_under_wine();

inline void skip_under_wine(const std::string& reason) {
  if (is_under_wine()) skip_test(reason);
}

/// Unlike `Environment`, it can set a variable to nothing.
void set_variable(const std::string& name, const std::string& value);
void unset_variable(const std::string& name);

bool has_started_threads();
/// How many descriptors, or on Windows sockets, are open.
std::ptrdiff_t open_descriptors();
/// Sets how many descriptors this process may have, and returns the old limit. Windows has none, so
/// there it skips the test.
std::size_t limit_descriptors(std::size_t count);

inline void make_link(const std::filesystem::path& target, const std::filesystem::path& link) {
  skip_on_windows("Neither MinGW nor Wine 8 can make a symbolic link.");
  std::filesystem::create_symlink(target, link);
}
/// Whether only its owner can read the file.
bool is_private(const std::string& file);

void kill_process(std::int64_t process);
/// Waits until a process that need not be a child has ended, or gives false after that time.
bool has_died(std::int64_t process, int wait_ms = 60'000);
bool has_no_child();

}  // namespace cochat::test
