#include "line_reader.hpp"

#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace repl {

LineReader::LineReader() {
  if (isatty(STDIN_FILENO) == 0) return;
  // In a locale of single bytes, libedit would drop every character but ASCII.
  std::setlocale(LC_CTYPE, "");
  if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");

  HistEvent event;
  history_.reset(history_init());
  history(history_.get(), &event, H_SETSIZE, 1000);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  editor_.reset(el_init("cochat", stdin, isatty(STDOUT_FILENO) == 1 ? stdout : stderr, stderr));
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_CLIENTDATA, &prompt_);
  const auto prompt = [](EditLine* editor) {
    void* data = nullptr;
    el_get(editor, EL_CLIENTDATA, &data);
    return *static_cast<char**>(data);
  };
  el_set(editor_.get(), EL_PROMPT, +prompt);
}

std::optional<std::string> LineReader::read_line() {
  std::string line;
  if (editor_) {
    int count = 0;
    const char* typed = el_gets(editor_.get(), &count);
    if (typed == nullptr) {
      was_interrupted_ = count < 0 && errno == EINTR;
      std::cerr << '\n';
      return std::nullopt;
    }
    line = typed;
  } else if (!std::getline(std::cin, line)) {
    return std::nullopt;
  }
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  while (line.ends_with('\n') || line.ends_with('\r')) line.pop_back();
  if (HistEvent event; history_ && !line.empty()) {
    history(history_.get(), &event, H_ENTER, line.c_str());
  }
  return line;
}

std::optional<std::string> LineReader::read() {
  std::string entry;
  bool is_in_block = false;
  was_interrupted_ = false;
  for (prompt_ = "> "; const std::optional<std::string> line = read_line(); prompt_ = ". ") {
    if (*line == R"(""")") {
      if (is_in_block) return entry.substr(0, entry.size() - 1);
      is_in_block = true;
    } else if (is_in_block) {
      entry += *line + '\n';
    } else if (line->ends_with('\\')) {
      entry += line->substr(0, line->size() - 1) + '\n';
    } else {
      return entry + *line;
    }
  }
  if (was_interrupted_) return "";
  if (entry.empty()) return std::nullopt;
  return entry.substr(0, entry.size() - 1);
}

}  // namespace repl
