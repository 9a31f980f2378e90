#pragma once

#include <cochat/error.hpp>
#include <cochat/mcp_config.hpp>
#include <span>
#include <string>
#include <string_view>

namespace cochat::mcp {

/// `text` with the name of the server that it is about.
inline std::string about(std::string_view server, std::string_view text) {
  return "MCP server \"" + std::string(server) + "\": " + std::string(text);
}

/// Throws an `Error` of kind `invalid_request` that names the server and the member.
void check_servers(std::span<const ServerConfig> servers);

}  // namespace cochat::mcp
