// The console edits a line and keeps the history by itself.

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <boost/nowide/convert.hpp>
#include <cstdlib>
#include <iostream>
#include <streambuf>
#include <vector>

#include "../terminal.hpp"

namespace repl::terminal {
namespace {

HANDLE handle_of(std::FILE* stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number.
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

/// Writes UTF-8 to the console, whatever its code page is. Each write has whole characters.
class ConsoleBuffer : public std::streambuf {
 public:
  explicit ConsoleBuffer(HANDLE console) : console_(console) {
    DWORD mode = 0;
    GetConsoleMode(console, &mode);
    SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const std::wstring units = boost::nowide::widen(text, static_cast<std::size_t>(size));
    DWORD written = 0;
    WriteConsoleW(console_, units.data(), static_cast<DWORD>(units.size()), &written, nullptr);
    return size;
  }
  int overflow(int byte) override {
    const char one = static_cast<char>(byte);
    return byte == EOF ? 0 : static_cast<int>(xsputn(&one, 1));
  }

  HANDLE console_;
};

/// Whether a character waits, or comes within a moment, as the next part of a paste does. It drops
/// other events before that, such as the release of a key.
bool has_more_input() {
  INPUT_RECORD event{};
  const KEY_EVENT_RECORD& key = event.Event.KeyEvent;
  DWORD count = 0;
  while (WaitForSingleObject(handle_of(stdin), 30) == WAIT_OBJECT_0 &&
         PeekConsoleInputW(handle_of(stdin), &event, 1, &count) != 0 && count == 1) {
    // A sign that the keyboard lacks comes with the release of Alt.
    if (event.EventType == KEY_EVENT && (key.bKeyDown != 0 || key.wVirtualKeyCode == VK_MENU) &&
        key.uChar.UnicodeChar != 0)
      return true;
    ReadConsoleInputW(handle_of(stdin), &event, 1, &count);
  }
  return false;
}

Line read_console() {
  std::wstring units(std::size_t{1} << 18, L'\0');  // The console takes no longer line.
  DWORD size = 0;
  CONSOLE_READCONSOLE_CONTROL ends_at_ctrl_d{sizeof ends_at_ctrl_d, 0, 1U << 4, 0};
  SetLastError(ERROR_SUCCESS);
  ReadConsoleW(handle_of(stdin), units.data(), static_cast<DWORD>(units.size()), &size,
               &ends_at_ctrl_d);
  Line line;
  if (GetLastError() == ERROR_OPERATION_ABORTED) line.end = Line::interrupted;
  units.resize(size);
  if (!units.ends_with(L'\n')) show("\n");
  if (line.end == Line::interrupted || units.empty() || units[0] == L'\x04' || units[0] == L'\x1a')
    return line;
  line.end = Line::entered;
  line.text = boost::nowide::narrow(units.substr(0, units.find_first_of(L"\r\n\x04")));
  return line;
}

}  // namespace

void prepare() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  // The buffers are never freed, since the streams are flushed after all else has ended.
  if (is_terminal(stdout)) std::cout.rdbuf(new ConsoleBuffer(handle_of(stdout)));
  if (is_terminal(stderr)) std::cerr.rdbuf(new ConsoleBuffer(handle_of(stderr)));
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

void keep_from_this_thread(int) {}

const char* home() { return std::getenv("USERPROFILE"); }

void start_editing() {}

void restore() {}

/// The console marks no paste. Lines that come with no pause between them are taken for one.
Line edit_line(const char* prompt) {
  show(prompt);
  Line line = read_console();
  bool is_paste = false;
  while (line.end == Line::entered && has_more_input()) {
    const Line next = read_console();
    line.end = next.end;
    line.text += '\n' + next.text;
    is_paste = true;
  }
  if (is_paste) line.first_paste = line.last_paste = line.text;
  return line;
}

Line ask(const char* prompt) {
  std::vector<INPUT_RECORD> earlier;
  DWORD count = 0;
  while (has_more_input()) ReadConsoleInputW(handle_of(stdin), &earlier.emplace_back(), 1, &count);
  Line answer = edit_line(prompt);
  WriteConsoleInputW(handle_of(stdin), earlier.data(), static_cast<DWORD>(earlier.size()), &count);
  return answer;
}

void remember(const std::string&) {}

}  // namespace repl::terminal
