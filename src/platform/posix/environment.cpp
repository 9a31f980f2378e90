#include "platform/environment.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#elif !defined(__linux__)
extern "C" char** environ;
#endif

namespace cochat::platform {

const char* const home_variable = "HOME";

bool VariableOrder::operator()(const std::string& a, const std::string& b) const { return a < b; }

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Environment own_environment() {
  Environment variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view assignment = *each;
    const std::size_t sign = assignment.find('=');
    if (sign != assignment.npos)
      variables.emplace(assignment.substr(0, sign), assignment.substr(sign + 1));
  }
  return variables;
}

}  // namespace cochat::platform
