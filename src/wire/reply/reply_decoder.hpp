#pragma once

#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/reply/answer_decoder.hpp"
#include "wire/reply/sse_parser.hpp"
#include "wire/shortcut/shortcut.hpp"

namespace cochat::wire {

/// Turns the body of a 2xx response into chunks, and decides whether the answer is complete. The
/// result never depends on how the bytes are split.
class ReplyDecoder {
 public:
  /// All that it holds or builds is charged to `account`. That and `patterns` may be null.
  ReplyDecoder(std::unique_ptr<AnswerDecoder> answer, PatternCache* patterns, const Limits& limits,
               const std::shared_ptr<MemoryAccount>& account = nullptr);

  /// Takes bytes from the front of `input` until it can set `out`. False if it needs more, or
  /// `is_complete()`. Throws the reply's `Error` once the chunks before that have been given out.
  bool next(std::string_view& input, ChatChunk& out);
  /// Says that the body has ended: properly, or with `failure`. Go on calling `next()`.
  void end(const std::optional<Error>& failure = std::nullopt);
  /// Whether the answer is complete, and all of it has been given out.
  bool is_complete() const noexcept { return state_ == State::complete && queue_.empty(); }
  /// Whether the answer is complete, though some of it may wait to be given out.
  bool has_concluded() const noexcept { return state_ == State::complete; }

  /// The error that `next()` will throw before it gives any more output, if that is known already.
  const Error* failure_before_output() const noexcept;

  const Error* pending_failure() const noexcept { return answer_->pending_failure(); }

 private:
  enum class State : unsigned char { undecided, events, json, complete, failed };

  bool advance(std::string_view& input, ChatChunk& out);
  void decide_kind(std::string_view& input);
  bool read_event(const SseEvent& event, std::string_view bytes, ChatChunk& out);
  void give_from_queue(ChatChunk& out);
  void conclude(Ending ending);
  void fail(const Error& error);
  void charge_what_is_held();

  // What each chunk uses comes first, up to `shortcut_`.
  State state_ = State::undecided;
  bool is_at_rest_ = false;  // That is `events_`.

  std::vector<ChatChunk> queue_;
  std::size_t given_ = 0;  // How much of `queue_` is out.
  Reservation held_;
  Reservation queued_;
  std::unique_ptr<AnswerDecoder> answer_;
  Shortcut shortcut_;
  SseParser events_;
  Limits limits_;
  std::size_t leading_bytes_ = 0;
  std::string body_;
  std::optional<Error> failure_;
};

}  // namespace cochat::wire
