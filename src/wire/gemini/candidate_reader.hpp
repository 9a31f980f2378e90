#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json_node.hpp"
#include "wire/gemini/citations.hpp"
#include "wire/gemini/streamed_arguments.hpp"
#include "wire/turn/turn_builder.hpp"

namespace cochat::wire::gemini {

/// Gives out what the parts of one candidate say. Its end waits for that of the reply, since output
/// may follow a finish reason.
class CandidateReader {
 public:
  CandidateReader(int index, const Limits& limits, const Expectation& expected);
  CandidateReader(const CandidateReader&) = delete;
  CandidateReader& operator=(const CandidateReader&) = delete;

  TurnBuilder& turn() noexcept { return turn_; }
  std::size_t held_bytes() const noexcept { return turn_.held_bytes() + content_.text.size(); }

  /// Takes what one event has of the candidate. These four do the same for one that has no more.
  void read(const JsonNode& candidate);
  void add_text(std::string_view text, const Logprobs* logprobs = nullptr);
  void add_thought(std::string_view text);
  /// A `stringValue` that will continue, in a call that will.
  void add_to_argument(std::string_view path, std::string_view piece);
  void take_reason(std::string_view reason);

  /// The error of a candidate that Gemini gave up on.
  std::optional<Error> failure() const;
  bool has_ended() const noexcept;
  /// Gives the citations, the last items and the finish reason.
  void finish();

 private:
  void read_part(const JsonNode& part, const Logprobs*& logprobs);
  void read_call(const JsonNode& call, const JsonNode& part);
  void open_call(const JsonNode& call);
  void close_call();
  void note_output();
  void end_text(json::object members = {});
  void add_item(json::object part);
  void add_waiting_item();
  void keep(std::string_view name, const json::value& value);

  TurnBuilder turn_;
  std::size_t next_position_ = 0;
  std::size_t text_begin_ = 0;  // Of the text that has no item yet.
  CitedText content_;
  // An empty text with a signature, which waits for the citations.
  std::optional<json::object> waiting_;
  std::optional<int> open_call_;
  TurnItem call_;  // Its item.
  StreamedArguments arguments_{turn_};
  FinishReason reason_;
  json::object others_;  // The members that cochat does not model.
};

}  // namespace cochat::wire::gemini
