#pragma once

#include <string_view>

#include "base/json_node.hpp"
#include "wire/dialect.hpp"
#include "wire/turn/turn_builder.hpp"

namespace cochat::wire {

/// An event that is known by its type.
struct TypedEvent {
  std::string_view type;
  const JsonNode* value;  ///< Every string in it is valid UTF-8.
  const JsonNode* delta;  ///< Its member of that name as it came, for a `PieceJoiner`.
};

/// Throws the error in `reply`, or else says that it is not in `dialect`.
[[noreturn]] void reject_reply(const JsonNode& reply, const Dialect& dialect);

/// The base of a decoder whose events have types: it picks out the dialect's own
/// events, and throws errors and what belongs to another dialect.
class TurnDecoder : public AnswerDecoder {
 public:
  std::optional<DecodedEvent> decode_alone(std::string_view name,
                                           const JsonNode& event) const final;
  bool can_take() const noexcept final { return pending_failure() == nullptr; }
  bool take(DecodedEvent& decoded, ChatChunk& first, std::vector<ChatChunk>& out) final;
  bool read_event(const SseEvent& event, std::vector<ChatChunk>& out) final;
  void read_body(const JsonNode& body, std::vector<ChatChunk>& out) final;
  void finish(Ending ending, std::vector<ChatChunk>& out) final;
  std::size_t held_bytes() const noexcept final { return turn_.held_bytes(); }

 protected:
  TurnDecoder(const Dialect& dialect, const Limits& limits, const Expectation& expected)
      : turn_(dialect, expected, limits) {}

  TurnBuilder& turn() noexcept { return turn_; }

  [[noreturn]] void reject(const JsonNode& reply) const { reject_reply(reply, turn_.dialect()); }

 private:
  /// These decode and then apply an event that brings a piece of a text and nothing else. They
  /// are only for speed: without them, `read()` gets every event.
  virtual std::optional<DecodedEvent> decode_piece(const TypedEvent&) const { return std::nullopt; }
  virtual void read_piece(const DecodedEvent&) {}
  /// Returns whether the event ends the answer, which it has then finished.
  virtual bool read(const TypedEvent& event) = 0;
  /// Returns whether the answer is complete, and finished.
  virtual bool read_whole(const JsonNode& body) = 0;
  /// The same for a stream that ended properly with no event to say so.
  virtual bool finish_unmarked() { return false; }

  TurnBuilder turn_;
  bool is_finished_ = false;
};

}  // namespace cochat::wire
