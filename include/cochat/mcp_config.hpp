#pragma once

#include <cochat/headers.hpp>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat::mcp {

/// One MCP server: a `command` to start, or a `url` to call.
struct ServerConfig {
  ServerConfig() = default;
  /// Sets the member of the same name.
  explicit ServerConfig(std::string name) : name(std::move(name)) {}

  std::string name;  ///< What messages call it, and how the names of its tools start.

  std::string command;            ///< A path, or a name in the child's `PATH`. There is no shell.
  std::vector<std::string> args;  ///< The program's arguments.
  /// Its variables. Of this process's it gets only `HOME`, `LANG`, `LOGNAME`, `PATH`, `SHELL`,
  /// `TERM`, `TMPDIR` and `USER`, or on Windows those that serve the same purposes there.
  std::map<std::string, std::string> env;
  std::string cwd;  ///< Its working folder. If it is empty, that is this process's.

  std::string url;  ///< The endpoint of a Streamable HTTP server.
  Headers headers;  ///< Sent with each request to it, such as `Authorization`.

  /// Whether to go on without the server, with a warning, if it cannot start.
  bool is_optional = false;

  bool operator==(const ServerConfig&) const = default;
};

/// Reads the servers in an `mcpServers` file, such as that of Claude Desktop, Cursor or VS Code,
/// and expands its variables. Throws an `Error` of kind `invalid_request` that names the file, and
/// the line or the server and member. If `is_wanted` is set, a server for whose name it returns
/// false is skipped unread.
std::vector<ServerConfig> load_config(
    const std::string& path, const std::function<bool(std::string_view)>& is_wanted = nullptr);

}  // namespace cochat::mcp
