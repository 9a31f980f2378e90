#pragma once

#include <fmt/format.h>

#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cochat/text.hpp>
#include <cochat/typed.hpp>
#include <optional>
#include <string_view>
#include <utility>

#include "cli/common/early_end.hpp"
#include "cli/common/terminal.hpp"

namespace cochat::cli {

/// Shows one answer: its text as it comes, or one JSON object at its end.
class AnswerPrinter {
 public:
  /// `answers_json` is `text` that a program will parse, so a fence around it must go.
  enum class Format { text, answers_json, json };

  /// The call's clock starts now.
  explicit AnswerPrinter(Format format) : format_(format) {}

  void add(const ChatChunk& chunk) {
    answer_.add(chunk);
    if (!first_output_ && chunk.has_output()) first_output_ = ChatChunk::Clock::now();
    if (format_ == Format::json) return;
    print_reasoning(chunk.reasoning());
    format_ == Format::answers_json ? print_json_text(chunk.text()) : print_content(chunk.text());
    print_content(chunk.refusal());
  }

  /// Shows a step on the way to the answer, as a line of standard error.
  void note(const std::string& line) {
    const bool shares_line = is_in_line_ && is_terminal(stdout) && is_terminal(stderr);
    if (std::exchange(is_in_reasoning_, false) || shares_line) write_now(stderr, "\n");
    if (shares_line) is_in_line_ = false;
    write_now(stderr, dimmed('[' + line + ']') + '\n');
  }

  const ChatCompletion& answer() const { return answer_.completion(); }
  /// Takes the estimate for an answer that did not end.
  void set_usage(const Usage& usage) { answer_.add(ChatChunk().set_usage(usage)); }

  /// Sets the dollars that the JSON and the statistics show.
  void set_cost(std::optional<double> dollars) { cost_ = dollars; }

  /// Prints what had to wait for the end. What arrived before a failure is printed too.
  void finish(const std::optional<Error>& failure) {
    if (format_ == Format::json) {
      print_json(failure);
    } else {
      if (std::exchange(is_in_reasoning_, false)) write_now(stderr, "\n");
      print_content(failure ? held_ : unwrapped_json(held_));
      print_rest();
    }
    if (format_ != Format::json && has_media(answer()))
      print_error("the answer has a picture or sound, which only --json gives");
    if (failure) return;
    for (const std::string& cause : causes_of_early_end(answer()))
      print_error("the answer was " + cause);
  }

  /// One line on standard error.
  void print_stats(bool was_streamed) const {
    using Seconds = std::chrono::duration<double>;
    const std::optional<Usage>& usage = answer_.completion().usage;
    const auto count = [](std::optional<std::int64_t> tokens) {
      return tokens ? std::to_string(*tokens) : "?";
    };
    std::string line = "tokens not reported";
    if (usage) {
      line = fmt::format("{} tokens in, {} out", count(usage->prompt_tokens),
                         count(usage->output_tokens()));
    }
    if (cost_) line += fmt::format(", ${:.6f}", *cost_);
    if (usage && usage->is_estimated) line += " (estimated)";
    if (was_streamed && first_output_) {
      line +=
          fmt::format(", first token after {:.3f} s", Seconds(*first_output_ - started_).count());
    }
    line += fmt::format(", {:.3f} s in all", Seconds(ChatChunk::Clock::now() - started_).count());
    write_now(stderr, line + '\n');
  }

 private:
  static std::string dimmed(const std::string& text) {
    return has_colour(stderr) ? "\x1b[2m" + text + "\x1b[0m" : text;
  }

  /// Reasoning is progress, not a result: it goes to standard error, and only to a terminal.
  void print_reasoning(std::string_view text) {
    if (text.empty() || !is_terminal(stderr)) return;
    is_in_reasoning_ = true;
    write_now(stderr, dimmed(printable(text)));
  }

  /// Text that starts as a fence or a tag does waits for the answer's end.
  void print_json_text(std::string_view text) {
    const std::size_t start = held_.append(text).find_first_not_of(" \t\r\n");
    if (start == std::string::npos || held_[start] == '`' || held_[start] == '<') return;
    format_ = Format::text;
    print_content(std::exchange(held_, {}));
  }

  /// A pipe or a file gets the text as it is, and a terminal gets it without control characters.
  void print_content(std::string_view text) {
    if (text.empty()) return;
    if (std::exchange(is_in_reasoning_, false)) write_now(stderr, "\n\n");
    is_in_line_ = !text.ends_with('\n');
    write_now(stdout, is_terminal(stdout) ? printable(text) : std::string(text));
  }

  void print_json(const std::optional<Error>& failure) const {
    ChatCompletion completion = answer_.completion();
    completion.extra.erase("cost_usd");
    if (cost_) completion.extra["cost_usd"] = *cost_;
    if (failure) {
      boost::json::object& error = completion.extra["error"].emplace_object();
      error["kind"] = to_string(failure->kind());
      error["message"] = failure->what();
      error["status"] = failure->status() != 0 ? boost::json::value(failure->status()) : nullptr;
    }
    const std::string line = to_json(completion) + '\n';
    write_now(stdout, is_terminal(stdout) ? printable(line) : line);
  }

  /// Tool calls, and the choices after the first.
  void print_rest() {
    const auto end_line = [this] { print_content(is_in_line_ ? "\n" : ""); };
    for (const Choice& choice : answer_.completion().choices) {
      if (choice.index != 0) {
        print_content(fmt::format("\n--- choice {} ---\n", choice.index));
        print_content(choice.message.content + choice.message.refusal);
      }
      for (const ToolCall& call : choice.message.tool_calls) {
        end_line();
        print_content(fmt::format("{}({})", call.name, call.arguments));
      }
      end_line();
    }
  }

  Format format_;
  Accumulator answer_;
  std::string held_;
  std::optional<double> cost_;
  ChatChunk::Clock::time_point started_ = ChatChunk::Clock::now();
  std::optional<ChatChunk::Clock::time_point> first_output_;
  bool is_in_reasoning_ = false;
  bool is_in_line_ = false;
};

}  // namespace cochat::cli
