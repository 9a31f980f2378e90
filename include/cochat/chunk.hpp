#pragma once

#include <array>
#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/detail/open_enum.hpp>
#include <cochat/detail/small_text.hpp>
#include <cochat/message.hpp>
#include <cochat/usage.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat {

namespace detail {
struct ChunkAccess;

struct FinishReasons {
  enum Value : unsigned char { none, stop, length, tool_calls, content_filter, other };
  static constexpr std::array<std::string_view, other> names{"", "stop", "length", "tool_calls",
                                                             "content_filter"};
};
}  // namespace detail

/// Why a choice ended. It compares and switches like an enum, and `name()` gives its text on the
/// wire. `FinishReason("name")` makes one from that text.
///
/// - `FinishReason::none`: the choice goes on. Only this value is false.
/// - `FinishReason::stop`: the model finished, or reached a stop text.
/// - `FinishReason::length`: the answer reached the token limit.
/// - `FinishReason::tool_calls`: the model asks for tools to be called.
/// - `FinishReason::content_filter`: the provider's filter ended the answer.
/// - `FinishReason::other`: any other reason. `name()` still gives its text.
using FinishReason = detail::OpenEnum<detail::FinishReasons>;

/// Whether the model had more to say: `length`, `content_filter`, or an `other` reason of that
/// meaning, such as `incomplete` or `pause_turn`.
bool ended_early(const FinishReason& reason) noexcept;

/// How likely one token was.
struct TokenLogprob {
  TokenLogprob() = default;
  /// Makes one from a token and its log probability.
  TokenLogprob(std::string token, double logprob) : token(std::move(token)), logprob(logprob) {}

  std::string token;                ///< The token as text.
  double logprob = 0;               ///< Its natural logarithm of probability; NaN if not given.
  std::vector<std::uint8_t> bytes;  ///< Its exact bytes, which may be part of a character.
  std::vector<TokenLogprob> top;    ///< The likeliest tokens at this place.
  boost::json::object extra;        ///< Members that cochat does not model.

  /// Compares every member. Two `logprob`s that are both NaN count as equal.
  bool operator==(const TokenLogprob& other) const;
};

/// The log probabilities of a choice, or of a piece of one.
struct Logprobs {
  Logprobs() = default;

  std::vector<TokenLogprob> content;  ///< One for each token of the content.
  std::vector<TokenLogprob> refusal;  ///< One for each token of the refusal.
  boost::json::object extra;          ///< Members that cochat does not model.

  /// Whether nothing was reported.
  bool empty() const noexcept { return content.empty() && refusal.empty() && extra.empty(); }

  bool operator==(const Logprobs&) const = default;
};

/// A piece of a tool call. Append the `name` and `arguments` of pieces with the same index.
struct ToolCallDelta {
  ToolCallDelta() = default;
  /// Makes a piece of the call with this index.
  ToolCallDelta(int index, std::string id, std::string name, std::string arguments)
      : index(index), id(std::move(id)), name(std::move(name)), arguments(std::move(arguments)) {}

  /// Which call of the choice. Calls count from 0, however the server numbered them.
  int index = 0;
  std::string id;             ///< Given once, if the provider sent one.
  std::string name;           ///< More of the function's name.
  std::string arguments;      ///< More of the arguments' JSON text.
  boost::json::object extra;  ///< Members that cochat does not model.

  bool operator==(const ToolCallDelta&) const = default;
};

/// What one chunk adds to one choice. What an accessor returns is valid until the delta is
/// changed, moved or destroyed. Texts from a server are valid UTF-8.
class ChoiceDelta {
 public:
  /// An empty delta for choice 0.
  ChoiceDelta() = default;
  /// An empty delta for choice `index`.
  explicit ChoiceDelta(int index) noexcept : index_(index) {}

  /// Which choice: 0 unless the request's `n` is over 1.
  int index() const noexcept { return index_; }
  /// Who speaks. Most servers say it only in the first chunk.
  const Role& role() const noexcept;
  /// More of the answer.
  std::string_view content() const noexcept { return text_is_reasoning_ ? "" : text_.view(); }
  /// More of the model's thinking, whatever the provider calls it.
  std::string_view reasoning() const noexcept;
  /// The name of the JSON member that the reasoning came in, such as "reasoning_content".
  std::string_view reasoning_member() const noexcept;
  /// More of the model's reason for declining.
  std::string_view refusal() const noexcept;
  /// More of the calls that the model asks for.
  std::span<const ToolCallDelta> tool_calls() const noexcept;
  /// The items of the turn that begin or end here, with their dialect and host. An item of plain
  /// text or a plain call may come late, or not at all.
  const Turn& turn() const noexcept;
  /// The log probabilities of this piece.
  const Logprobs& logprobs() const noexcept;
  /// Why the choice ended, or `none`. Usage, and even content, may still follow.
  const FinishReason& finish_reason() const noexcept;
  /// Members of the choice object that cochat does not model.
  const boost::json::object& extra() const noexcept;
  /// Members of its `delta` object that cochat does not model.
  const boost::json::object& message_extra() const noexcept;
  /// Whether it holds content, reasoning, a refusal, a picture, a tool call or the use of a server
  /// tool.
  bool has_output() const noexcept { return !text_.view().empty() || has_other_output(); }

  /// @name Setters
  /// @{

  /// Replaces what the accessor of the same name returns. Copies are not affected.
  ChoiceDelta& set_index(int index) noexcept;
  ChoiceDelta& set_role(Role role);
  ChoiceDelta& set_content(std::string_view text);
  ChoiceDelta& set_reasoning(std::string_view text);
  ChoiceDelta& set_reasoning_member(std::string_view name);
  ChoiceDelta& set_refusal(std::string_view text);
  ChoiceDelta& set_tool_calls(std::vector<ToolCallDelta> calls);
  ChoiceDelta& set_turn(Turn items);
  ChoiceDelta& set_logprobs(Logprobs logprobs);
  ChoiceDelta& set_finish_reason(FinishReason reason);
  ChoiceDelta& set_extra(boost::json::object members);
  ChoiceDelta& set_message_extra(boost::json::object members);
  /// @}

  /// Whether every accessor returns the same.
  bool operator==(const ChoiceDelta& other) const;

 private:
  friend detail::ChunkAccess;

  struct Rest;
  const Rest& rest() const noexcept;
  Rest& edit_rest();
  bool has_other_output() const noexcept;

  std::shared_ptr<Rest> rest_;  // All but the text; copied on write.
  int index_ = 0;
  bool text_is_reasoning_ = false;
  detail::SmallText text_;  // The content, or the reasoning when there is no content.
};

/// One event of a streamed answer: a value that is cheap to copy, and that may be kept or sent to
/// another thread. What an accessor returns is valid until the chunk is changed, moved or
/// destroyed.
class ChatChunk {
 public:
  /// The clock of `received_at()`.
  using Clock = std::chrono::steady_clock;

  /// A chunk with no choice.
  ChatChunk() = default;
  /// A chunk that adds `text` to choice 0.
  explicit ChatChunk(std::string_view text) : has_single_(true) { single_.set_content(text); }
  /// A chunk with this one choice.
  explicit ChatChunk(ChoiceDelta choice) : single_(std::move(choice)), has_single_(true) {}

  /// The content of choice 0. It is empty in a chunk that brings something else.
  std::string_view text() const noexcept { return first().content(); }
  /// The reasoning of choice 0.
  std::string_view reasoning() const noexcept { return first().reasoning(); }
  /// The refusal of choice 0.
  std::string_view refusal() const noexcept { return first().refusal(); }
  /// The tool calls of choice 0.
  std::span<const ToolCallDelta> tool_calls() const noexcept { return first().tool_calls(); }
  /// The items of choice 0 that begin or end here, such as the start of a web search.
  std::span<const TurnItem> items() const noexcept;
  /// The finish reason of choice 0.
  const FinishReason& finish_reason() const noexcept { return first().finish_reason(); }
  /// Every choice that the chunk adds to.
  std::span<const ChoiceDelta> choices() const noexcept {
    return has_single_ ? std::span(&single_, 1) : several();
  }
  /// Whether any choice has output.
  bool has_output() const noexcept;
  /// The call's running total, if this chunk reports it.
  const std::optional<Usage>& usage() const noexcept;
  /// The answer's id, or empty.
  std::string_view id() const noexcept;
  /// The model that answers, or empty.
  std::string_view model() const noexcept;
  /// When the answer began, in seconds since 1970, or 0.
  std::int64_t created() const noexcept;
  /// Members of the event that cochat does not model.
  const boost::json::object& extra() const noexcept;
  /// When the last bytes of the chunk were read. It is the clock's epoch if it was never set.
  Clock::time_point received_at() const noexcept { return received_at_; }

  /// The choices, to change in place. Copies of the chunk made earlier are not affected.
  std::span<ChoiceDelta> edit_choices();
  /// Appends a choice.
  ChatChunk& add_choice(ChoiceDelta choice);

  /// @name Setters
  /// @{

  /// Replaces what the accessor of the same name returns. Copies are not affected.
  ChatChunk& set_choices(std::vector<ChoiceDelta> choices);
  ChatChunk& set_usage(std::optional<Usage> usage);
  ChatChunk& set_id(std::string_view id);
  ChatChunk& set_model(std::string_view model);
  ChatChunk& set_created(std::int64_t seconds);
  ChatChunk& set_extra(boost::json::object members);
  ChatChunk& set_received_at(Clock::time_point time) noexcept {
    received_at_ = time;
    return *this;
  }
  /// @}

  /// Whether every accessor but `received_at()` returns the same.
  bool operator==(const ChatChunk& other) const;

 private:
  friend detail::ChunkAccess;

  struct Envelope;
  const Envelope& envelope() const noexcept;
  std::span<const ChoiceDelta> several() const noexcept;
  const ChoiceDelta& find_first() const noexcept;
  const ChoiceDelta& first() const noexcept {
    return has_single_ && single_.index() == 0 ? single_ : find_first();
  }

  std::shared_ptr<Envelope> envelope_;  // What chunks have in common; copied on write.
  Clock::time_point received_at_;
  ChoiceDelta single_;
  bool has_single_ = false;
};

}  // namespace cochat
