#pragma once

#include <cochat/headers.hpp>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// A client for the Model Context Protocol.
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
  /// `TERM`, `TMPDIR` and `USER`.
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
/// the line or the server and member.
std::vector<ServerConfig> load_config(const std::string& path);

/// Which tools are allowed, as patterns of the form `TOOL` or `SERVER/TOOL`. A pattern splits at
/// its last `/`, and `*` in it matches any text.
class AllowList {
 public:
  /// With no patterns, nothing is allowed.
  explicit AllowList(std::vector<std::string> patterns = {}) : patterns_(std::move(patterns)) {}

  /// Whether a pattern matches the tool that `server` calls `tool`.
  bool allows(std::string_view server, std::string_view tool) const;
  /// Whether a pattern could match a tool of `server`.
  bool may_allow(std::string_view server) const;

 private:
  std::vector<std::string> patterns_;
};

}  // namespace cochat::mcp
