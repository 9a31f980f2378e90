#include "platform/environment.hpp"

#include <string_view>

#include "platform/windows/api.hpp"

namespace cochat::platform {

const char* const home_variable = "USERPROFILE";

bool VariableOrder::operator()(const std::string& a, const std::string& b) const {
  return CompareStringOrdinal(widen(a).c_str(), -1, widen(b).c_str(), -1, TRUE) == CSTR_LESS_THAN;
}

std::optional<std::string> variable(const std::string& name) {
  const std::wstring key = widen(name);
  const DWORD size = GetEnvironmentVariableW(key.c_str(), nullptr, 0);
  if (size == 0) return std::nullopt;
  std::wstring value(size, L'\0');
  GetEnvironmentVariableW(key.c_str(), value.data(), size);
  return narrow(value.c_str());
}

Environment own_environment() {
  Environment variables;
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  if (!block) throw std::bad_alloc();
  for (std::wstring_view each = block.get(); !each.empty(); each = each.data() + each.size() + 1) {
    const std::string assignment = narrow(std::wstring(each));
    const std::size_t sign = assignment.find('=', 1);  // "=C:" is the name of a drive's folder.
    if (sign != assignment.npos)
      variables.emplace(assignment.substr(0, sign), assignment.substr(sign + 1));
  }
  return variables;
}

}  // namespace cochat::platform
