#include "platform/windows/command_line.hpp"

#include <array>
#include <stdexcept>
#include <string_view>

#include "platform/windows/api.hpp"

namespace cochat::platform {
namespace {

/// cmd.exe has no escape for a percent sign, but it does not look again at a variable's value.
constexpr const char* percent_variable = "COCHAT_PERCENT";

/// `word` in the form from which a program's C runtime gets it back. For a script, cmd.exe reads it
/// first, and takes no sign between quotes for its own but the percent sign.
std::wstring as_argument(const std::wstring& word, bool is_for_script) {
  const auto is_plain = [](wchar_t c) {
    return c < 0x80 && (IsCharAlphaNumericW(c) != 0 ||
                        std::wstring_view(L"-_.:/\\@+").find(c) != std::wstring_view::npos);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::wstring quoted = L"\"";
  std::size_t backslashes = 0;  // They are doubled before a quote.
  for (const wchar_t c : word) {
    if (is_for_script && (c == L'\n' || c == L'\r'))
      throw std::runtime_error("an argument of a .cmd or .bat file cannot have a line end");
    if (c == L'"') quoted.append(backslashes, L'\\') += is_for_script ? L'"' : L'\\';
    if (c == L'%' && is_for_script) quoted += L'%' + widen(percent_variable);
    quoted += c;
    backslashes = c == L'\\' ? backslashes + 1 : 0;
  }
  return quoted.append(backslashes, L'\\') + L'"';
}

/// Windows would hand any other file that ends so to cmd.exe by itself, with no such care.
bool is_script(const std::filesystem::path& file) {
  std::wstring name = file.native();
  name.erase(name.find_last_not_of(L". ") + 1);
  CharLowerW(name.data());
  return name.ends_with(L".cmd") || name.ends_with(L".bat");
}

}  // namespace

std::wstring shell_path() {
  std::array<wchar_t, MAX_PATH + 1> folder{};
  GetSystemDirectoryW(folder.data(), MAX_PATH);
  return folder.data() + std::wstring(L"\\cmd.exe");
}

CommandLine::CommandLine(const std::filesystem::path& file, const Command& command)
    : program(file) {
  Environment all = command.variables;
  const bool is_for_script = is_script(program);
  line = command.is_shell ? widen(command.args.back()) : as_argument(program, is_for_script);
  if (!command.is_shell) {
    for (const std::string& word : command.args)
      line += L' ' + as_argument(widen(word), is_for_script);
  }
  if (is_for_script) all[percent_variable] = "%";
  if (is_for_script || command.is_shell) {
    program = shell_path();
    all["NoDefaultCurrentDirectoryInExePath"] = "1";  // Or any folder could plant a gcloud.bat.
    // No commands from the registry, no meaning for `!`, and only the outer quotes are dropped.
    line = L"cmd.exe /d /v:off /s /c \"" + line + L'"';
  }
  for (const auto& [name, value] : all)
    variables.append(widen(name)).append(L"=").append(widen(value)) += L'\0';
  variables += L'\0';
}

}  // namespace cochat::platform
