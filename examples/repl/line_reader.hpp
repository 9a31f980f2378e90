#pragma once

#include <histedit.h>

#include <memory>
#include <optional>
#include <string>

namespace repl {

/// Reads what the user enters: with editing and history on a terminal, and plainly from a pipe.
class LineReader {
 public:
  LineReader();
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  bool is_terminal() const { return editor_ != nullptr; }
  /// The next entry, or none at the end of input. An entry goes on after a line that ends in a
  /// backslash, and from one line of `"""` to the next. Ctrl-C drops what was typed.
  std::optional<std::string> read();

 private:
  std::optional<std::string> read_line();

  std::unique_ptr<History, void (*)(History*)> history_{nullptr, history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{nullptr, el_end};
  const char* prompt_ = "";
  bool was_interrupted_ = false;
};

}  // namespace repl
