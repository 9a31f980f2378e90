// An editor with only Backspace and Ctrl-U. The terminal's own would cut a long line off, and
// cannot tell a paste from typing.

#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <cochat/text.hpp>

#include "../terminal.hpp"
#include "posix.hpp"

namespace repl::terminal {
namespace {

std::optional<termios> usual_mode;

/// Between prompts too, so that what is pasted during an answer waits, whole, for the next one.
void take_keys(bool takes_ctrl_c) {
  termios mode = *usual_mode;
  mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO | IEXTEN | (takes_ctrl_c ? ISIG : 0));
  mode.c_iflag &= ~static_cast<tcflag_t>(ICRNL);
  mode.c_cc[VMIN] = 1;
  mode.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

int next_key() {
  while (true) {
    if (const std::optional<unsigned char> key = next_byte()) return *key;
    if (errno != EINTR) return EOF;
  }
}

void erase_character(std::string& text) {
  while (!text.empty() && (text.back() & 0xC0) == 0x80) text.pop_back();
  if (text.empty()) return;
  text.pop_back();
  show("\b \b");
}

/// Takes what follows ESC. Only a paste has any effect, and keys such as the arrows have none.
void take_sequence(Line& line) {
  std::string sequence = "\x1b";
  do {
    sequence += static_cast<char>(next_key());
  } while (sequence == "\x1b[" || sequence == "\x1bO" ||
           (sequence.size() > 2 && sequence.back() >= ' ' && sequence.back() < '@'));
  if (sequence != paste_start) return;
  line.last_paste = read_paste(next_key).value_or("");
  if (line.text.empty()) line.first_paste = line.last_paste;
  line.text += line.last_paste;
  show(cochat::printable(line.last_paste));
}

}  // namespace

void start_editing() {
  tcgetattr(STDIN_FILENO, &usual_mode.emplace());
  take_keys(false);
}

void restore() {
  if (!usual_mode) return;
  tcsetattr(STDIN_FILENO, TCSANOW, &*usual_mode);
  show("\x1b[?2004l");
}

Line edit_line(const char* prompt) {
  take_keys(true);
  show("\x1b[?2004h" + std::string(prompt));  // That asks for the marks of a paste.
  Line line;
  for (int key = 0; line.end == Line::ended && (key = next_key()) != EOF;) {
    if (key == '\x04' && line.text.empty()) break;
    if (key == '\r' || key == '\n') {
      line.end = Line::entered;
    } else if (key == '\x03') {
      line.end = Line::interrupted;
    } else if (key == '\x1b') {
      take_sequence(line);
    } else if (key == '\x7f' || key == '\b') {
      erase_character(line.text);
    } else if (key == '\x15') {
      while (!line.text.empty()) erase_character(line.text);
    } else if (key >= ' ' || key == '\t') {
      line.text += static_cast<char>(key);
      show(line.text.substr(line.text.size() - 1));
    }
  }
  take_keys(false);
  show("\n");
  return line;
}

void remember(const std::string&) {}

}  // namespace repl::terminal
