#pragma once

#include <sys/types.h>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <cochat/mcp_config.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/namespaces.hpp"
#include "base/open_file.hpp"

namespace cochat::mcp {

/// A server's process and all that it starts, with pipes for its standard streams. Nothing here
/// waits, but for the destructor, which kills what is left.
class Child {
 public:
  using Pipe = asio::posix::stream_descriptor;

  /// Throws an `Error` of kind `connection` that says why the command cannot run.
  Child(const asio::any_io_executor& executor, const ServerConfig& config);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// How the process ended, such as "exited with status 1", or none while it runs.
  const std::optional<std::string>& ending();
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
  bool was_killed_ = false;
};

}  // namespace cochat::mcp
