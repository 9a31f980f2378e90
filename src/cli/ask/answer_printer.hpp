#pragma once

#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <optional>
#include <string_view>

namespace cochat::cli {

/// Shows one answer: its text as it comes, or one JSON object at its end.
class AnswerPrinter {
 public:
  enum class Format { text, json };

  /// The call's clock starts now.
  explicit AnswerPrinter(Format format) : format_(format) {}

  void add(const ChatChunk& chunk);
  const ChatCompletion& answer() const { return answer_.completion(); }
  /// Sets the dollars that the JSON and the statistics show.
  void set_cost(std::optional<double> dollars) { cost_ = dollars; }
  /// Prints what had to wait for the end. What arrived before a failure is printed too.
  void finish(const std::optional<Error>& failure);
  /// One line on standard error.
  void print_stats(bool was_streamed) const;

 private:
  void print_reasoning(std::string_view text);
  void print_content(std::string_view text);
  void print_json(const std::optional<Error>& failure) const;
  void print_rest();

  Format format_;
  Accumulator answer_;
  std::optional<double> cost_;
  ChatChunk::Clock::time_point started_ = ChatChunk::Clock::now();
  std::optional<ChatChunk::Clock::time_point> first_output_;
  bool is_in_reasoning_ = false;
  bool is_in_line_ = false;
};

}  // namespace cochat::cli
