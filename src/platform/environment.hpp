#pragma once

#include <map>
#include <optional>
#include <string>

namespace cochat::platform {

/// On Windows it ignores the case of letters.
struct VariableOrder {
  bool operator()(const std::string& a, const std::string& b) const;
};
using Environment = std::map<std::string, std::string, VariableOrder>;

/// These give UTF-8, whatever the program's code page is.
std::optional<std::string> variable(const std::string& name);
Environment own_environment();

/// The variable that holds the user's own folder.
extern const char* const home_variable;

}  // namespace cochat::platform
