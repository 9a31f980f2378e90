#include "platform/console.hpp"

#include <string>

#include "platform/windows/api.hpp"

namespace cochat::platform {
namespace {

HANDLE handle_for(std::FILE* stream) { return native(handle_of(stream)); }

/// `_isatty()` is true of NUL too.
bool is_console(HANDLE file) {
  DWORD mode = 0;
  return GetConsoleMode(file, &mode) != 0;
}

/// A line with LF for its end, or what stands before Ctrl-D or Ctrl-Z.
std::optional<std::string> read_console_line(HANDLE console) {
  std::wstring line(std::size_t{1} << 16, L'\0');
  DWORD size = 0;
  CONSOLE_READCONSOLE_CONTROL ends_at_ctrl_d{sizeof ends_at_ctrl_d, 0, 1U << 4, 0};
  SetLastError(ERROR_SUCCESS);
  if (ReadConsoleW(console, line.data(), call_size(line.size()), &size, &ends_at_ctrl_d) == 0 ||
      GetLastError() == ERROR_OPERATION_ABORTED)  // Ctrl-C must not send half a prompt.
    return std::nullopt;
  line.resize(std::min<std::size_t>(size, line.find_first_of(L"\x04\x1a")));
  std::erase(line, L'\r');
  return narrow(line);
}

}  // namespace

void prepare_standard_streams() {
  for (std::FILE* stream : {stdout, stderr}) {
    if (DWORD mode = 0; GetConsoleMode(handle_for(stream), &mode) != 0)
      SetConsoleMode(handle_for(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

bool is_terminal(std::FILE* stream) noexcept { return is_console(handle_for(stream)); }

std::optional<std::size_t> terminal_columns(std::FILE* stream) noexcept {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(handle_for(stream), &screen) == 0) return std::nullopt;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

std::optional<std::size_t> read_some(FileHandle file, std::span<char> room) {
  if (!is_console(native(file))) return read_file(file, room, std::nullopt);
  static std::string unread;
  if (unread.empty()) {
    const std::optional<std::string> line = read_console_line(native(file));
    if (!line) return std::nullopt;
    unread = *line;
  }
  const std::size_t size = unread.copy(room.data(), room.size());
  unread.erase(0, size);
  return size;
}

bool has_unread_input() {
  const std::optional<FileStatus> status = status_of(handle_of(stdin));
  if (!status || !status->is_regular) return waiting_in(handle_for(stdin)).value_or(0) > 0;
  LARGE_INTEGER place{};
  SetFilePointerEx(handle_for(stdin), {}, &place, FILE_CURRENT);
  return static_cast<std::uint64_t>(place.QuadPart) < status->size;
}

bool may_get_more_input() { return waiting_in(handle_for(stdin)) == DWORD{0}; }

/// A write to a full pipe cannot be given a time here, so only a second Ctrl-C ends it.
std::error_code write_all(std::FILE* stream, std::string_view text, bool (*)()) {
  if (!is_terminal(stream))
    return append_to(handle_of(stream), text) ? std::error_code() : last_error();
  const std::wstring units = widen(text.data(), text.size());
  DWORD size = 0;
  for (std::wstring_view rest = units; !rest.empty(); rest.remove_prefix(size)) {
    if (WriteConsoleW(handle_for(stream), rest.data(), call_size(rest.size()), &size, nullptr) == 0)
      return last_error();
  }
  return {};
}

}  // namespace cochat::platform
