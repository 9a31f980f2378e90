#pragma once

#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json_node.hpp"
#include "wire/chat/choice_decoder.hpp"
#include "wire/chat/tool_call_assembler.hpp"
#include "wire/shortcut/decoded_event.hpp"

namespace cochat::wire::chat {

/// Turns the events of one answer into normalised chunks, and keeps what that takes: each
/// choice's tool calls and finish reason, and the running usage.
class ChunkDecoder {
 public:
  /// What a JSON value is a part of.
  enum class Form {
    event,       ///< A stream.
    whole,       ///< Nothing: it is a whole completion.
    lone_event,  ///< A stream that is not at hand, so the indexes of tool calls stay as they are.
  };

  /// `requested` is how many choices were asked for, or 0 if that is not known.
  explicit ChunkDecoder(const Limits& limits, std::size_t requested = 0) noexcept
      : limits_(limits), requested_(requested) {}

  /// Appends the chunks in `reply` to `out`: none for a ping, and several only if it names a
  /// choice twice. Then it throws the `Error` that `reply` holds, if any.
  void decode(const JsonNode& reply, Form form, std::vector<ChatChunk>& out);
  /// `decode()` of an event in two halves, as `AnswerDecoder` defines them. An event decodes alone
  /// if it has at most one choice, with a `delta` in which a tool call brings only its id and
  /// arguments.
  std::optional<DecodedEvent> decode_alone(const JsonNode& event) const;
  void take(DecodedEvent& decoded, ChatChunk& out);
  /// Appends all that is still held back.
  void flush(std::vector<ChatChunk>& out);

  const Limits& limits() const noexcept { return limits_; }
  /// Whether everything belongs to choice 0. Copilot puts tool calls in a second choice, and some
  /// gateways count the chunks in `index`.
  bool is_single() const noexcept { return requested_ == 1; }
  std::size_t held_bytes() const noexcept;

  bool has_choice() const noexcept { return !choices_.empty(); }
  /// Whether the requested choices, and all others that began, have a finish reason.
  bool has_finished() const noexcept;
  /// Whether, for lack of a finish reason, nothing shows that an answer came whole.
  bool looks_cut() const noexcept;

 private:
  struct ChoiceState {
    ToolCallAssembler calls;
    FinishReason finish_reason;
    bool has_begun = false;
    bool has_output = false;
    bool has_other_output = false;  // Sound, pictures and the like.
  };

  int begin_choice(std::int64_t wire_index);
  void add_choices_up_to(std::int64_t index);
  void take_call(const DecodedEvent& decoded, ChoiceDelta& delta);
  void note(ChoiceDelta& delta);
  void note_tier(std::string_view tier);
  ChatChunk envelope_of(const JsonNode& reply);
  ChoiceDelta read_choice(const JsonNode& wire, std::size_t position, Form form);
  std::vector<ToolCallDelta> read_calls(const JsonNode& message, Form form,
                                        ChoiceState& state) const;
  void place(WireToolCall&& call, Form form, ChoiceState& state,
             std::vector<ToolCallDelta>& out) const;
  void add_totals(Usage& report);

  Limits limits_;
  std::size_t requested_;
  ChatChunk envelope_;  // The last event's id, model and the like, which the next may share.
  std::size_t extra_bytes_ = 0;  // Of its other members.
  std::vector<ChoiceState> choices_;
  Usage totals_;  // Without the other members, which each chunk has only of its own event.
};

}  // namespace cochat::wire::chat
