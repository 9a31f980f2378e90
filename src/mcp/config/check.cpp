#include "mcp/config/check.hpp"

#include <set>

#include "base/errors.hpp"
#include "base/headers.hpp"
#include "transport/url.hpp"

namespace cochat::mcp {
namespace {

void check_text(const std::string& member, std::string_view text) {
  if (text.find('\0') != text.npos) throw request_error(member + " has a zero byte in it");
}

void check_server(const ServerConfig& server) {
  if (server.name.empty()) throw request_error("it needs a name");
  if (server.command.empty() == server.url.empty())
    throw request_error("it needs either a command or a url, and not both");
  check_text("command", server.command);
  check_text("cwd", server.cwd);
  for (const std::string& argument : server.args) check_text("args", argument);
  for (const auto& [name, value] : server.env) {
    if (name.empty() || name.find('=') != name.npos)
      throw request_error("env has a name that is empty or has = in it");
    check_text("env", name + value);
  }
  if (!server.url.empty()) transport::parse_url(server.url, "the url");
  for (const auto& [name, value] : server.headers) {
    // The name may be a whole header, typed as one text.
    if (!is_header_name(name)) throw request_error("headers has a name that no header can have");
    check_header(name, value);
  }
}

}  // namespace

void check_servers(std::span<const ServerConfig> servers) {
  std::set<std::string_view> names;
  for (const ServerConfig& server : servers) {
    try {
      check_server(server);
      if (!names.insert(server.name).second) throw request_error("two servers have this name");
    } catch (const Error& flaw) {
      throw request_error(about(server.name, flaw.what()));
    }
  }
}

}  // namespace cochat::mcp
