#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>

// GoogleTest's own take no groups or classes on Windows. These are POSIX's extended everywhere.
namespace cochat::test {

bool has_pattern(std::string_view text, const std::string& pattern);

MATCHER_P(ContainsPattern, pattern, "") { return has_pattern(arg, pattern); }
MATCHER_P(MatchesPattern, pattern, "") {
  return has_pattern(arg, "^(" + std::string(pattern) + ")$");
}

}  // namespace cochat::test
