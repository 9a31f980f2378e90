#pragma once

#include <optional>
#include <sstream>
#include <string>

#include "terminal.hpp"

namespace repl {

/// Reads what the user enters: with editing on a terminal, and plainly from a pipe.
class LineReader {
 public:
  LineReader();
  ~LineReader();

  bool is_terminal() const { return is_terminal_; }
  /// The next entry, or none at the end of input. An entry goes on after a line that ends in a
  /// backslash, and from one line of `"""` to the next. Ctrl-C drops what was typed. Pasted text
  /// means only itself, so an entry that starts with a pasted slash gets a second one.
  std::optional<std::string> read();

  /// These three put a question to the person at the terminal. What was entered before it is kept
  /// for `read()`. Ctrl-C and Ctrl-D throw a `cochat::Error` of kind `cancelled`.
  void show(const std::string& line);
  std::string ask(const char* prompt);
  /// The answer in lower case, or empty if any of it was pasted.
  std::string choose(const char* prompt);

 private:
  terminal::Line piped_line();

  bool is_terminal_;
  std::istringstream converted_;  // All of the input, if it came as UTF-16.
};

}  // namespace repl
