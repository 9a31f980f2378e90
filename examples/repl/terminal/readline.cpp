#include <readline/history.h>
#include <readline/readline.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "../terminal.hpp"
#include "posix.hpp"

namespace repl::terminal {
namespace {

Line current;  // Readline's callbacks have no other place for it.

/// Readline's own would go on with the line after Ctrl-C. This one ends it.
int read_key(std::FILE*) {
  rl_set_screen_size(1'000'000, 0);  // Or it would draw only one screenful of a paste.
  while (current.end != Line::interrupted) {
    if (const std::optional<unsigned char> key = next_byte()) return *key;
    if (errno != EINTR) return EOF;
    const int signal = rl_pending_signal();
    rl_check_signals();
    if (signal == SIGTSTP) rl_forced_update_display();
    if (signal == SIGINT) current.end = Line::interrupted;
  }
  return '\n';
}

int insert_paste(int, int) {
  const std::optional<std::string> text =
      read_paste([] { return current.end == Line::interrupted ? EOF : rl_read_key(); });
  if (!text) return 1;
  if (rl_point == 0) current.first_paste = *text;
  current.last_paste = *text;
  rl_insert_text(text->c_str());
  return 0;
}

}  // namespace

void start_editing() {
  rl_outstream = is_terminal(stdout) ? stdout : stderr;
  rl_change_environment = 0;
  rl_inhibit_completion = 1;
  rl_getc_function = read_key;
  rl_initialize();
  rl_bind_keyseq(std::string(paste_start).c_str(), insert_paste);
}

void restore() { rl_deprep_terminal(); }

Line edit_line(const char* prompt) {
  current = {};
  rl_deprep_terminal();
  const std::unique_ptr<char, void (*)(void*)> typed(readline(prompt), std::free);
  rl_prep_terminal(1);  // What is pasted during an answer then waits, whole, for the next prompt.
  if (typed && current.end != Line::interrupted) {
    current.end = Line::entered;
    current.text = typed.get();
  }
  return current;
}

void remember(const std::string& line) { add_history(line.c_str()); }

}  // namespace repl::terminal
