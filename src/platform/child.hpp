#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/asio/writable_pipe.hpp>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "platform/environment.hpp"

namespace cochat::platform {

/// What to run.
struct Command {
  std::string program;
  std::vector<std::string> args;
  Environment variables;  ///< It gets no others.
  std::string cwd = {};
  bool is_shell = false;  ///< On Windows, whether the last argument is a line for cmd.exe.
};

/// The system's shell with this line, and with all variables of this process.
Command in_shell(std::string line);

/// The variables that most programs need, and that hold no secret.
std::span<const char* const> basic_variables() noexcept;

/// What stands between the folders of `PATH`, and the folders if it is not set.
extern const char path_separator;
extern const char* const default_path;

/// The file that `path` stands for, if it can be run. Windows tries the endings of programs.
std::optional<std::filesystem::path> runnable_at(const std::filesystem::path& path);

/// A process and all that it starts, with pipes for its standard streams. Nothing here
/// waits, but for the destructor, which kills what is left.
class Child {
 public:
  /// `program` is the full path of the command's file. Throws a `std::runtime_error` that says why
  /// it cannot run.
  Child(const boost::asio::any_io_executor& executor, const std::filesystem::path& program,
        const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// How the process ended, such as "exited with status 1", or none while it runs.
  const std::optional<std::string>& ending();
  /// Whether it is known to have ended other than with status 0.
  bool has_failed() const noexcept { return has_failed_; }
  /// Whether what it started has ended too.
  bool is_gone();
  /// Both reach all of them. Windows cannot ask a process to end, so there both kill.
  void terminate() noexcept;
  void kill() noexcept;

  boost::asio::writable_pipe input;  ///< A write never raises SIGPIPE.
  boost::asio::readable_pipe output;
  boost::asio::readable_pipe errors;

 private:
  struct Group;

  std::unique_ptr<Group> group_;
  std::optional<std::string> ending_;
  bool has_failed_ = false;
};

/// Whether a read would get something without waiting.
bool has_bytes(boost::asio::readable_pipe& pipe) noexcept;

}  // namespace cochat::platform
