#include "answer.hpp"

#include <unistd.h>

#include <chrono>
#include <cochat/cost.hpp>
#include <cochat/text.hpp>
#include <cstdlib>
#include <iostream>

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
    aside("[" + text + "]");
    end_line();
  }

 private:
  void write(std::ostream& stream, std::string_view text, bool is_dim) {
    if (text.empty()) return;
    if (open_line_ != &stream) end_line();
    const std::string safe = cochat::printable(text);
    stream << (is_dim ? "\x1b[2m" + safe + "\x1b[0m" : safe) << std::flush;
    open_line_ = text.ends_with('\n') ? nullptr : &stream;
  }
  void end_line() {
    if (open_line_ != nullptr) *open_line_ << '\n' << std::flush;
    open_line_ = nullptr;
  }

  const char* no_colour_ = std::getenv("NO_COLOR");
  bool has_colour_ = isatty(STDERR_FILENO) == 1 && (no_colour_ == nullptr || *no_colour_ == '\0');
  std::ostream* open_line_ = nullptr;
};

}  // namespace

void Spending::add(const cochat::CallEnd& call, const std::string& model) {
  if (!call.usage) return;
  static const cochat::PriceTable prices = cochat::PriceTable::built_in();
  const std::optional<double> cost =
      prices.cost(call.model.empty() ? model : call.model, *call.usage);
  tokens += *call.usage;
  if (cost) dollars = dollars.value_or(0) + *cost;
  if (!cost) has_unpriced = true;
}

std::string Spending::text() const {
  if (!tokens.prompt_tokens || !tokens.output_tokens()) return "no usage reported";
  const std::string counts = (tokens.is_estimated ? "an estimated " : "") +
                             std::to_string(*tokens.prompt_tokens) + " tokens in, " +
                             std::to_string(*tokens.output_tokens()) + " out, ";
  if (!dollars) return counts + "cost unknown";
  return counts + (has_unpriced ? "at least $" : "$") + std::to_string(*dollars);
}

boost::asio::awaitable<void> show_answer(cochat::async_generator<cochat::ToolEvent> events,
                                         const Spending& spent) {
  using Clock = cochat::ChatChunk::Clock;
  const Clock::time_point start = Clock::now();
  std::optional<std::chrono::milliseconds> first_token;
  Screen screen;
  COCHAT_FOR_CO_AWAIT(const cochat::ToolEvent& event, events) {
    if (const cochat::ToolCall* call = event.call()) {
      screen.note("calling " + call->name + " " + call->arguments);
    } else if (const cochat::ToolResult* result = event.result()) {
      screen.note(result->call.name + ": " + result->content);
    } else if (const cochat::ChatChunk* chunk = event.chunk()) {
      screen.aside(chunk->reasoning());
      screen.answer(chunk->text());
      screen.answer(chunk->refusal());
      for (const cochat::TurnItem& item : chunk->items()) {
        if (!item.is_finished) screen.note("the provider runs " + item.name);
      }
      const cochat::FinishReason& end = chunk->finish_reason();
      if (cochat::ended_early(end)) screen.note("cut off: " + std::string(end.name()));
      if (!first_token && chunk->has_output()) {
        first_token = std::chrono::ceil<std::chrono::milliseconds>(chunk->received_at() - start);
      }
    }
  }
  screen.note(
      spent.text() +
      (first_token ? "; first token in " + std::to_string(first_token->count()) + " ms" : ""));
}

}  // namespace repl
