#pragma once

#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "base/json_node.hpp"
#include "base/memory.hpp"
#include "wire/reply/sse_parser.hpp"
#include "wire/shortcut/decoded_event.hpp"

namespace cochat::wire {

/// How the bytes of an answer came to an end.
enum class Ending {
  marked,  ///< An event said so, or they were one whole JSON value.
  closed,  ///< The body ended properly, with no such event.
  broken,  ///< The connection failed.
};

/// A dialect's part in reading one answer; `ReplyDecoder` drives it. Each function appends its
/// chunks to `out`, and then throws the `Error` that it found, if any.
class AnswerDecoder {
 public:
  AnswerDecoder() = default;
  AnswerDecoder(const AnswerDecoder&) = delete;
  AnswerDecoder& operator=(const AnswerDecoder&) = delete;
  virtual ~AnswerDecoder() = default;

  /// What an event of this name says, if `take()` can do the rest. The result must not depend on
  /// earlier events, or on the request.
  virtual std::optional<DecodedEvent> decode_alone(std::string_view name,
                                                   const JsonNode& event) const = 0;

  /// Whether `take()` may come next. Only `read_event()` changes that.
  virtual bool can_take() const noexcept { return true; }

  /// Does what `read_event()` would for the event of `decoded`, but the first chunk goes to
  /// `first`. Returns whether there is one. It may change the decoded event in ways that the next
  /// `take()` of it overwrites.
  virtual bool take(DecodedEvent& decoded, ChatChunk& first, std::vector<ChatChunk>& out) = 0;

  /// Returns whether the event marks the end of the answer.
  virtual bool read_event(const SseEvent& event, std::vector<ChatChunk>& out) = 0;

  /// Reads an answer that was not streamed.
  virtual void read_body(const JsonNode& body, std::vector<ChatChunk>& out) = 0;

  /// Gives what was held back, or throws an `Error` of kind `truncated`.
  virtual void finish(Ending ending, std::vector<ChatChunk>& out) = 0;

  /// About how many bytes it keeps from one event to the next. It takes constant time.
  virtual std::size_t held_bytes() const noexcept { return 0; }

  /// The error of an answer that is known to have failed, while its cause may still come, or null.
  const Error* pending_failure() const noexcept { return pending_failure_.get(); }

  /// Sets where the chunks of each event are charged before they are made.
  void charge_to(Reservation& memory) noexcept { memory_ = &memory; }

 protected:
  /// For `ReplyJson`.
  Reservation* memory() const noexcept { return memory_; }

  void await_cause(const Error& failure) { pending_failure_ = std::make_unique<Error>(failure); }

 private:
  Reservation* memory_ = nullptr;
  std::unique_ptr<Error> pending_failure_;
};

}  // namespace cochat::wire
