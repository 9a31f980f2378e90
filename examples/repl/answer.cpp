#include "answer.hpp"

#include <chrono>
#include <cochat/cost.hpp>
#include <cochat/text.hpp>
#include <cstdlib>
#include <iostream>

#include "terminal.hpp"

namespace repl {
namespace {

/// The answer goes to standard output and the rest, dimmed, to standard error. Each kind of text
/// starts on a line of its own.
class Screen {
 public:
  ~Screen() { end_line(); }

  void answer(std::string_view text) { write(std::cout, text, false); }
  void aside(std::string_view text) { write(std::cerr, text, has_colour_); }
  void note(const std::string& text) {
    end_line();
    aside("[" + cochat::printable_line(text, 2000) + "]");
    end_line();
  }
  void end_line() {
    if (open_line_ != nullptr) *open_line_ << '\n' << std::flush;
    open_line_ = nullptr;
  }

 private:
  void write(std::ostream& stream, std::string_view text, bool is_dim) {
    if (text.empty()) return;
    if (open_line_ != &stream) end_line();
    const std::string safe = cochat::printable(text);
    stream << (is_dim ? "\x1b[2m" + safe + "\x1b[0m" : safe) << std::flush;
    open_line_ = text.ends_with('\n') ? nullptr : &stream;
  }

  const char* no_colour_ = std::getenv("NO_COLOR");
  bool has_colour_ =
      terminal::is_terminal(stderr) && (no_colour_ == nullptr || *no_colour_ == '\0');
  std::ostream* open_line_ = nullptr;
};

void show_chunk(Screen& screen, const cochat::ChatChunk& chunk) {
  screen.aside(chunk.reasoning());
  screen.answer(chunk.text());
  screen.answer(chunk.refusal());
  for (const cochat::TurnItem& item : chunk.items()) {
    if (!item.is_finished) screen.note("the provider runs " + item.name);
    if (item.kind == cochat::TurnItem::Kind::media) screen.note(item.name + ", which /save keeps");
  }
}

/// Shows any step but a chunk. `who` names the call that a sub-agent works for.
void show_step(Screen& screen, const cochat::ToolEvent& event, const std::string& who = "") {
  if (const cochat::ToolCall* call = event.call()) {
    screen.note(who + "calling " + call->name + " " + call->arguments);
  } else if (const cochat::ToolResult* result = event.result()) {
    screen.note(who + result->call.name + ": " +
                cochat::printable_line(result->content, result->is_error ? 2000 : 300));
  } else if (const cochat::ToolProgress* progress = event.progress()) {
    const std::string caller = who + progress->call.name + ": ";
    progress->event ? show_step(screen, *progress->event, caller)
                    : screen.note(caller + progress->text);
  } else if (const cochat::RetryInfo* retry = event.retry()) {
    screen.note(who + "asking again, since " + retry->error.what());
  } else if (event.summary() != nullptr && !event.summary()->text) {
    screen.note(who + "summarising the older messages, to save room");
  } else if (const cochat::LoopEnd* end = event.end()) {
    const std::string reason(end->last.finish_reason().name());
    if (cochat::ended_early(end->last.finish_reason())) screen.note(who + "cut off: " + reason);
    if (end->reason == cochat::LoopEnd::empty) screen.note(who + "the reply was empty");
  }
}

}  // namespace

boost::asio::awaitable<void> show_answer(cochat::async_generator<cochat::ToolEvent> events,
                                         const cochat::Spending& session) {
  using Clock = cochat::ChatChunk::Clock;
  const Clock::time_point start = Clock::now();
  const bool is_first = session == cochat::Spending();
  std::string first_token;
  bool has_new_cost = false;
  Screen screen;
  COCHAT_FOR_CO_AWAIT(const cochat::ToolEvent& event, events) {
    if (const cochat::ChatChunk* chunk = event.chunk()) {
      show_chunk(screen, *chunk);
      if (!first_token.empty() || !chunk->has_output()) continue;
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(chunk->received_at() - start);
      first_token = "; first token in " + std::to_string(wait.count()) + " ms";
      continue;
    }
    // A long answer shows what has been spent whenever it goes on to call tools.
    if (has_new_cost && event.call() != nullptr) screen.note("so far: " + to_string(session));
    has_new_cost = event.spent() != nullptr;
    if (has_new_cost) screen.end_line();  // A question about a call may follow.
    show_step(screen, event);
    if (const cochat::LoopEnd* end = event.end()) {
      screen.note(to_string(end->spent) + first_token);
      if (!is_first) screen.note("so far: " + to_string(session));
    }
  }
}

}  // namespace repl
