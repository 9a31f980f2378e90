#pragma once

#include <cstdio>
#include <iostream>
#include <string>

/// What the REPL needs of the system. The folder `terminal` has it for Windows, and for other
/// systems both with GNU Readline and without.
namespace repl::terminal {

/// What the person did at a prompt.
struct Line {
  enum { entered, interrupted, ended } end = ended;
  std::string text;
  std::string first_paste;  ///< If the line starts with a paste.
  std::string last_paste;
};

/// Makes the standard streams carry UTF-8. Call it first.
void prepare();
bool is_terminal(std::FILE* stream);
/// Keeps a signal from interrupting this thread's read, which then looks like the end of input.
void keep_from_this_thread(int signal);
/// The user's own folder, or null.
const char* home();

// The rest is only for when standard input is a terminal.

void start_editing();
/// Leaves the terminal as it was found. It may be called at any time.
void restore();
Line edit_line(const char* prompt);
/// The same for a question. What was entered before it is kept for the next `edit_line()`.
Line ask(const char* prompt);
/// Offers a line again, to the up arrow.
void remember(const std::string& line);

/// Writes where prompts go.
inline void show(const std::string& text) {
  (is_terminal(stdout) ? std::cout : std::cerr) << text << std::flush;
}

}  // namespace repl::terminal
