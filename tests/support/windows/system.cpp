#include "support/system.hpp"

#include "platform/windows/api.hpp"
// These need the header above.
#include <aclapi.h>
#include <tlhelp32.h>

#include <boost/regex.hpp>
#include <string_view>

#include "support/patterns.hpp"

namespace cochat::test {

using platform::OwnHandle;
using platform::widen;

bool is_under_wine() {
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != nullptr;
}

void set_variable(const std::string& name, const std::string& value) {
  SetEnvironmentVariableW(widen(name).c_str(), widen(value).c_str());
}

void unset_variable(const std::string& name) {
  SetEnvironmentVariableW(widen(name).c_str(), nullptr);
}

bool has_pattern(std::string_view text, const std::string& pattern) {
  return boost::regex_search(std::string(text), boost::regex(pattern, boost::regex::extended),
                             boost::match_single_line | boost::match_any);
}

bool has_started_threads() { return false; }  // That is asked only for TSan's sake.

std::ptrdiff_t open_descriptors() {
  std::ptrdiff_t count = 0;
  for (SOCKET each = 4; each < 16384; each += 4) {
    int type = 0;
    int size = sizeof type;
    if (getsockopt(each, SOL_SOCKET, SO_TYPE, reinterpret_cast<char*>(&type), &size) == 0) ++count;
  }
  return count;
}

std::size_t limit_descriptors(std::size_t) { skip_test("Windows has no limit on handles to set."); }

bool is_private(const std::string& file) {
  ACL* list = nullptr;
  PSECURITY_DESCRIPTOR rights = nullptr;
  GetNamedSecurityInfoW(widen(file).c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr,
                        nullptr, &list, nullptr, &rights);
  int readers = list != nullptr ? 0 : 2;
  for (DWORD i = 0; list != nullptr && i < list->AceCount; ++i) {
    void* entry = nullptr;
    GetAce(list, i, &entry);
    auto& allowed = *static_cast<ACCESS_ALLOWED_ACE*>(entry);
    // Wine adds the system itself.
    if (IsWellKnownSid(&allowed.SidStart, WinLocalSystemSid) == 0) ++readers;
  }
  LocalFree(rights);
  return readers == 1;
}

void kill_process(std::int64_t process) {
  const OwnHandle handle(OpenProcess(PROCESS_TERMINATE, FALSE, static_cast<DWORD>(process)));
  TerminateProcess(handle.get(), 128 + SIGKILL);
}

bool has_died(std::int64_t process, int wait_ms) {
  const OwnHandle handle(OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(process)));
  return !handle || WaitForSingleObject(handle.get(), wait_ms) == WAIT_OBJECT_0;
}

bool has_no_child() {
  const OwnHandle all(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W each{};
  each.dwSize = sizeof each;
  for (BOOL is_one = Process32FirstW(all.get(), &each); is_one != 0;
       is_one = Process32NextW(all.get(), &each)) {
    if (each.th32ParentProcessID != GetCurrentProcessId() ||
        std::wstring_view(each.szExeFile) == L"conhost.exe")
      continue;
    const OwnHandle child(OpenProcess(SYNCHRONIZE, FALSE, each.th32ProcessID));
    if (child && WaitForSingleObject(child.get(), 0) == WAIT_TIMEOUT) return false;
  }
  return true;
}

}  // namespace cochat::test
