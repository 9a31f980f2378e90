#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cochat::mcp {

/// The names by which a model knows tools. A name, once given, stays with its tool, so that an
/// approval or an old call never comes to mean another.
class ToolNames {
 public:
  using Key = std::pair<std::string, std::string>;  ///< The server's name, and the tool's own.

  /// Names those of `tools` that have no name yet. Their order does not matter.
  void add(std::span<const Key> tools);
  /// That of a tool which was added.
  const std::string& of(const Key& tool) const { return names_.at(tool); }

 private:
  std::map<Key, std::string> names_;
  std::set<std::string> taken_;
};

}  // namespace cochat::mcp
