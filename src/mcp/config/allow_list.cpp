#include <algorithm>
#include <cochat/mcp_tools.hpp>

namespace cochat::mcp {
namespace {

bool matches(std::string_view pattern, std::string_view text) {
  std::size_t star = pattern.find('*');
  if (star == pattern.npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  while (true) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == pattern.npos) return text.ends_with(pattern);
    const std::size_t found = text.find(pattern.substr(0, star));
    if (found == text.npos) return false;
    text.remove_prefix(found + star);
  }
}

bool matches_server(std::string_view pattern, std::string_view server) {
  const std::size_t slash = pattern.rfind('/');
  return slash == pattern.npos || matches(pattern.substr(0, slash), server);
}

bool matches_tool(std::string_view pattern, std::string_view server, std::string_view tool) {
  return matches_server(pattern, server) && matches(pattern.substr(pattern.rfind('/') + 1), tool);
}

}  // namespace

bool AllowList::allows(std::string_view server, std::string_view tool) const {
  return std::ranges::any_of(
      patterns_, [&](std::string_view pattern) { return matches_tool(pattern, server, tool); });
}

bool AllowList::may_allow(std::string_view server) const {
  return std::ranges::any_of(
      patterns_, [&](std::string_view pattern) { return matches_server(pattern, server); });
}

std::vector<std::string> AllowList::unmatched(std::span<const ToolInfo> tools) const {
  std::vector<std::string> idle = patterns_;
  std::erase_if(idle, [&](std::string_view pattern) {
    return std::ranges::any_of(
        tools, [&](const ToolInfo& tool) { return matches_tool(pattern, tool.server, tool.name); });
  });
  return idle;
}

}  // namespace cochat::mcp
