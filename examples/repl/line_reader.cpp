#include "line_reader.hpp"

#include <poll.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string.hpp>
#include <cerrno>
#include <cochat/error.hpp>
#include <cochat/text.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string_view>
#include <utility>

namespace repl {
namespace {

// What happened in the current line. Readline's callbacks have no other place for it.
bool was_interrupted = false;
std::string pasted_start;  // The first word of a paste at the start of the line.
std::string last_paste;
std::string typed_ahead;  // What was entered before a question, and waits for the next entry.

constexpr std::string_view paste_start = "\x1b[200~";
constexpr std::string_view paste_end = "\x1b[201~";

/// Readline's own would go on with the line after Ctrl-C. This one ends it.
int read_key(std::FILE* terminal) {
  rl_set_screen_size(1'000'000, 0);  // Or it would draw only one screenful of a paste.
  while (!was_interrupted) {
    unsigned char key = 0;
    if (!typed_ahead.empty()) {
      key = typed_ahead.front();
      typed_ahead.erase(0, 1);
      return key;
    }
    const ssize_t size = ::read(fileno(terminal), &key, 1);
    if (size == 1) return key;
    if (size == 0 || errno != EINTR) return EOF;
    const int signal = rl_pending_signal();
    rl_check_signals();
    if (signal == SIGTSTP) rl_forced_update_display();
    was_interrupted = signal == SIGINT;
  }
  return '\n';
}

/// A terminal sends a paste between ESC [200~ and ESC [201~, with CR, LF or both as line ends.
int insert_paste(int, int) {
  std::string text;
  for (int previous = 0, key = 0; !text.ends_with(paste_end); previous = key) {
    key = rl_read_key();
    if (key < 0 || was_interrupted) return 1;
    if (key == '\0' || (key == '\n' && previous == '\r')) continue;
    text += key == '\r' ? '\n' : static_cast<char>(key);
  }
  last_paste = text.substr(0, text.size() - paste_end.size());
  if (rl_point == 0) pasted_start = last_paste.substr(0, last_paste.find_first_of(" \t\n"));
  rl_insert_text(last_paste.c_str());
  return 0;
}

/// Adds all that waits in the terminal to `input`, and the rest of a paste that is under way.
void take_waiting(std::string& input) {
  while (true) {
    const std::size_t start = input.rfind(paste_start);
    const bool is_in_paste = start != input.npos && input.find(paste_end, start) == input.npos;
    pollfd terminal{STDIN_FILENO, POLLIN, 0};
    std::array<char, 4096> block{};
    if (poll(&terminal, 1, is_in_paste ? 5000 : 50) <= 0) return;
    const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
    if (size <= 0) return;
    input.append(block.data(), size);
  }
}

std::optional<std::string> edited_line(const char* prompt) {
  pasted_start = last_paste = "";
  rl_deprep_terminal();
  const std::unique_ptr<char, void (*)(void*)> typed(readline(prompt), std::free);
  rl_prep_terminal(1);  // What is pasted during an answer then waits, whole, for the next prompt.
  if (!typed || was_interrupted) return std::nullopt;
  return typed.get();
}

std::optional<std::string> typed_line(const char* prompt, bool starts_entry) {
  const std::optional<std::string> typed = edited_line(prompt);
  if (!typed) return std::nullopt;
  std::string line = *typed;
  const bool has_pasted_slash = pasted_start.starts_with('/') && line.starts_with(pasted_start);
  if (starts_entry && has_pasted_slash) line.insert(0, "/");
  if (!line.empty()) add_history(line.c_str());
  return line;
}

}  // namespace

LineReader::LineReader() : is_terminal_(isatty(STDIN_FILENO) == 1) {
  if (!is_terminal_) return;
  rl_outstream = isatty(STDOUT_FILENO) == 1 ? stdout : stderr;
  rl_change_environment = 0;
  rl_inhibit_completion = 1;
  rl_getc_function = read_key;
  rl_initialize();
  rl_bind_keyseq(std::string(paste_start).c_str(), insert_paste);
}

LineReader::~LineReader() { restore_terminal(); }

void LineReader::restore_terminal() { rl_deprep_terminal(); }

void LineReader::show(const std::string& line) {
  std::fputs((line + '\n').c_str(), rl_outstream);
  std::fflush(rl_outstream);
}

std::string LineReader::ask(const char* prompt) {
  std::string earlier = std::exchange(typed_ahead, {});
  take_waiting(earlier);
  was_interrupted = false;
  const std::optional<std::string> answer = edited_line(prompt);
  typed_ahead = std::move(earlier);
  if (!answer) throw cochat::Error(cochat::ErrorKind::cancelled, "the question was not answered");
  return *answer;
}

std::string LineReader::choose(const char* prompt) {
  std::string answer = boost::to_lower_copy(boost::trim_copy(ask(prompt)));
  if (last_paste.empty()) return answer;
  show("Pasted text is no answer.");
  return "";
}

std::optional<std::string> LineReader::piped_line() {
  if (std::cin.peek() >= 0xFE) {  // As in UTF-16's byte-order mark, and never in UTF-8.
    converted_ =
        std::istringstream(cochat::decode_text((std::ostringstream() << std::cin.rdbuf()).str()));
  }
  std::string line;
  if (!std::getline(converted_, line) && !std::getline(std::cin, line)) return std::nullopt;
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  while (line.ends_with('\r')) line.pop_back();
  return line;
}

std::optional<std::string> LineReader::read() {
  std::string entry;
  bool is_in_block = false;
  was_interrupted = false;
  for (const char* prompt = "> ";; prompt = ". ") {
    const auto line = is_terminal_ ? typed_line(prompt, entry.empty()) : piped_line();
    if (!line) break;
    const bool ends_in_paste = !last_paste.empty() && line->ends_with(last_paste);
    if (is_in_block) {
      if (!ends_in_paste && ('\n' + *line).ends_with("\n\"\"\"")) {
        entry += line->substr(0, line->size() - 3);
        return entry.substr(0, entry.size() - 1);
      }
      entry += *line + '\n';
    } else if (!ends_in_paste && *line == R"(""")") {
      is_in_block = true;
    } else if (!ends_in_paste && line->ends_with('\\')) {
      entry += line->substr(0, line->size() - 1) + '\n';
    } else {
      return entry + *line;
    }
  }
  if (was_interrupted) return "";
  if (entry.empty()) return std::nullopt;
  return entry.substr(0, entry.size() - 1);
}

}  // namespace repl
