#pragma once

#include <sys/types.h>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/namespaces.hpp"
#include "base/open_file.hpp"

namespace cochat::process {

using Environment = std::map<std::string, std::string>;

/// All variables of this process.
Environment own_environment();

/// What to run. There is no shell.
struct Command {
  std::string program;
  std::vector<std::string> args;
  Environment variables;  ///< It gets no others.
  std::string cwd = {};
};

/// A process and all that it starts, with pipes for its standard streams. Nothing here
/// waits, but for the destructor, which kills what is left.
class Child {
 public:
  using Pipe = asio::posix::stream_descriptor;

  /// Throws an `Error` of kind `connection` that says why the command cannot run.
  Child(const asio::any_io_executor& executor, const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// How the process ended, such as "exited with status 1", or none while it runs.
  const std::optional<std::string>& ending();
  /// Whether it is known to have ended other than with status 0.
  bool has_failed() const noexcept { return has_failed_; }
  /// Whether what it started has ended too.
  bool is_gone();
  /// Both reach all of them.
  void terminate() const noexcept;
  void kill() noexcept;

  Pipe input;  ///< A write never blocks, and never raises SIGPIPE.
  Pipe output;
  Pipe errors;

 private:
  std::vector<OpenFile> held_;
  pid_t id_ = 0;
  std::optional<std::string> ending_;
  bool has_failed_ = false;
  bool was_killed_ = false;
};

}  // namespace cochat::process
