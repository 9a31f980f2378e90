#pragma once

#include <boost/json/value.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat::mcp {

/// A tool as its server lists it.
struct ToolInfo {
  ToolInfo() = default;

  std::string server;       ///< The server's name.
  std::string name;         ///< The server's own name for the tool.
  std::string description;  ///< Its description, or else its title.
  /// The whole entry, such as `inputSchema` and `annotations`. These are only the server's word.
  boost::json::object json;
};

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
  /// The patterns that match none of `tools`, and so may be mistyped.
  std::vector<std::string> unmatched(std::span<const ToolInfo> tools) const;

 private:
  std::vector<std::string> patterns_;
};

}  // namespace cochat::mcp
