#include "line_reader.hpp"

#include <boost/algorithm/string.hpp>
#include <cochat/error.hpp>
#include <cochat/text.hpp>
#include <iostream>

namespace repl {
namespace {

using terminal::Line;

Line typed_line(const char* prompt, bool starts_entry) {
  Line line = terminal::edit_line(prompt);
  if (line.end != Line::entered) return line;
  const std::string word = line.first_paste.substr(0, line.first_paste.find_first_of(" \t\n"));
  if (starts_entry && word.starts_with('/') && line.text.starts_with(word))
    line.text.insert(0, "/");
  if (!line.text.empty()) terminal::remember(line.text);
  return line;
}

Line answer_to(const char* prompt) {
  Line answer = terminal::ask(prompt);
  if (answer.end != Line::entered)
    throw cochat::Error(cochat::ErrorKind::cancelled, "the question was not answered");
  return answer;
}

}  // namespace

LineReader::LineReader() : is_terminal_(terminal::is_terminal(stdin)) {
  terminal::prepare();
  if (is_terminal_) terminal::start_editing();
}

LineReader::~LineReader() { terminal::restore(); }

void LineReader::show(const std::string& line) { terminal::show(line + '\n'); }

std::string LineReader::ask(const char* prompt) { return answer_to(prompt).text; }

std::string LineReader::choose(const char* prompt) {
  const Line answer = answer_to(prompt);
  if (answer.last_paste.empty()) return boost::to_lower_copy(boost::trim_copy(answer.text));
  show("Pasted text is no answer.");
  return "";
}

Line LineReader::piped_line() {
  if (std::cin.peek() >= 0xFE) {  // As in UTF-16's byte-order mark, and never in UTF-8.
    converted_ =
        std::istringstream(cochat::decode_text((std::ostringstream() << std::cin.rdbuf()).str()));
  }
  Line line;
  std::string& text = line.text;
  if (std::getline(converted_, text) || std::getline(std::cin, text)) line.end = Line::entered;
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  while (text.ends_with('\r')) text.pop_back();
  return line;
}

std::optional<std::string> LineReader::read() {
  std::string entry;
  bool is_in_block = false;
  for (const char* prompt = "> ";; prompt = ". ") {
    const Line line = is_terminal_ ? typed_line(prompt, entry.empty()) : piped_line();
    if (line.end == Line::interrupted) return "";
    if (line.end == Line::ended) break;
    const std::string& text = line.text;
    const bool ends_in_paste = !line.last_paste.empty() && text.ends_with(line.last_paste);
    if (is_in_block) {
      if (!ends_in_paste && ('\n' + text).ends_with("\n\"\"\"")) {
        entry += text.substr(0, text.size() - 3);
        return entry.substr(0, entry.size() - 1);
      }
      entry += text + '\n';
    } else if (!ends_in_paste && text == R"(""")") {
      is_in_block = true;
    } else if (!ends_in_paste && text.ends_with('\\')) {
      entry += text.substr(0, text.size() - 1) + '\n';
    } else {
      return entry + text;
    }
  }
  if (entry.empty()) return std::nullopt;
  return entry.substr(0, entry.size() - 1);
}

}  // namespace repl
