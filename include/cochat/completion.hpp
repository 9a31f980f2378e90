#pragma once

#include <boost/json/value.hpp>
#include <cochat/chunk.hpp>
#include <cochat/limits.hpp>
#include <cochat/message.hpp>
#include <cochat/usage.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cochat {

/// One of the answers to a request.
struct Choice {
  Choice() = default;

  int index = 0;                             ///< 0 unless the request's `n` is over 1.
  Message message = Message::assistant("");  ///< All that the model said.
  FinishReason finish_reason;                ///< `none` if the server gave none.
  Logprobs logprobs;                         ///< Empty unless they were asked for.
  boost::json::object extra;                 ///< Members that cochat does not model.

  /// The message to append to the conversation for the next turn. It keeps the finished items of
  /// the turn, and of the members that cochat does not model only the thought signatures. If the
  /// answer broke off or ended early, it lacks the calls that are not whole, so give results to its
  /// own `tool_calls`.
  Message to_message() const;

  bool operator==(const Choice&) const = default;
};

/// A whole answer, or as much of one as has arrived.
struct ChatCompletion {
  ChatCompletion() = default;

  std::string id;               ///< The answer's id, or empty.
  std::string model;            ///< The model that answered, or empty.
  std::int64_t created = 0;     ///< When it began, in seconds since 1970, or 0.
  std::vector<Choice> choices;  ///< In the order of their indexes.
  std::optional<Usage> usage;   ///< Unset if the provider reported none.
  boost::json::object extra;    ///< Members that cochat does not model.

  /// The content of the first choice, or empty.
  std::string_view text() const noexcept;
  /// The reasoning of the first choice, or empty.
  std::string_view reasoning() const noexcept;
  /// The refusal of the first choice, or empty.
  std::string_view refusal() const noexcept;
  /// The tool calls of the first choice.
  std::span<const ToolCall> tool_calls() const noexcept;
  /// The sources that the first choice cites, or else those that the provider lists beside it.
  std::vector<Citation> citations() const;
  /// The finish reason of the first choice, or `none`.
  FinishReason finish_reason() const noexcept;
  /// The first choice as a message for the next turn, by `Choice::to_message()`, or an empty
  /// assistant message.
  Message to_message() const;
  /// Chunks that an `Accumulator` merges into this completion: one for each choice, then usage.
  std::vector<ChatChunk> to_chunks() const;

  bool operator==(const ChatCompletion&) const = default;
};

/// Merges chunks, by choice, into a completion. After a failure it holds the partial answer.
class Accumulator {
 public:
  /// Gathers an answer of at most the default `Limits::answer_bytes`.
  Accumulator() = default;
  /// Gathers an answer of at most about `max_bytes`.
  explicit Accumulator(std::size_t max_bytes) noexcept : max_bytes_(max_bytes) {}

  /// Merges one chunk. Throws an `Error` of kind `limit`, and merges nothing, if the answer
  /// would grow too large, or `malformed` if a tool call's index leaves a gap.
  void add(const ChatChunk& chunk);
  /// All that was added so far.
  const ChatCompletion& completion() const& noexcept { return completion_; }
  /// Moves the completion out.
  ChatCompletion completion() && noexcept { return std::move(completion_); }
  /// About how many bytes it holds. A member whose new value replaces its old one does not count
  /// again.
  std::size_t held_bytes() const noexcept { return bytes_; }

 private:
  bool add_if_like_last(const ChatChunk& chunk);
  void merge(const ChatChunk& chunk);

  ChatCompletion completion_;
  ChatChunk last_;                 // What later chunks share with this one needs no merging again.
  bool is_last_text_ = false;      // It is the very last, and only its text adds up.
  std::uint64_t last_series_ = 0;  // If not 0, so does the mirror of that text.
  std::size_t bytes_ = 0;
  std::size_t max_bytes_ = Limits().answer_bytes;
};

}  // namespace cochat
