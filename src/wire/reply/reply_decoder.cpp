#include "wire/reply/reply_decoder.hpp"

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "base/footprint.hpp"
#include "base/text.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/reply_json.hpp"

namespace cochat::wire {
namespace {

/// A cut by a broken connection may not happen again, unlike one that the server chose.
Error with_cause(const Error& cut, const Error& cause) {
  ErrorDetails details;
  details.cause = cause.details().cause;
  details.incident = cause.details().incident;
  if (cause.fault() == Fault::process) details.fault = Fault::process;
  details.retryable = true;
  return {ErrorKind::truncated, std::string(cut.what()) + ": " + cause.what(), details};
}

Error not_a_reply(std::string_view what) {
  return {ErrorKind::malformed, "the server sent " + std::string(what) +
                                    ", not a chat completion; the base URL may be wrong"};
}

}  // namespace

ReplyDecoder::ReplyDecoder(std::unique_ptr<AnswerDecoder> answer, PatternCache* patterns,
                           const Limits& limits, const std::shared_ptr<MemoryAccount>& account)
    : held_(account),
      queued_(account),
      answer_(std::move(answer)),
      shortcut_(patterns, limits),
      events_(limits.event_bytes),
      limits_(limits) {
  answer_->charge_to(queued_);
}

bool ReplyDecoder::next(std::string_view& input, ChatChunk& out) {
  note_members(state_, shortcut_);
  while (queue_.empty()) {
    if (state_ == State::failed) throw *failure_;
    if (input.empty() || state_ == State::complete) return false;
    try {
      DecodedEvent* const decoded = is_at_rest_ ? shortcut_.read_repeat(input) : nullptr;
      const bool has_set =
          decoded != nullptr ? answer_->take(*decoded, out, queue_) : advance(input, out);
      if (held_.account()) charge_what_is_held();
      if (has_set) return true;
    } catch (const Error& error) {
      fail(error);
    }
  }
  give_from_queue(out);
  return true;
}

const Error* ReplyDecoder::failure_before_output() const noexcept {
  const auto rest = std::span(queue_).subspan(given_);
  return failure_ && std::ranges::none_of(rest, &ChatChunk::has_output) ? &*failure_ : nullptr;
}

void ReplyDecoder::give_from_queue(ChatChunk& out) {
  out = std::move(queue_[given_++]);
  if (given_ == queue_.size()) {
    queue_.clear();
    given_ = 0;
    queued_.release();
  }
}

void ReplyDecoder::charge_what_is_held() {
  if (queue_.empty()) queued_.release();
  // Twice, as a string is copied when it grows.
  held_.resize(2 * (events_.held_bytes() + body_.size()) + answer_->held_bytes());
}

/// Takes some of `input`. True if it set `out`; other chunks go to the queue.
bool ReplyDecoder::advance(std::string_view& input, ChatChunk& out) {
  if (state_ == State::events) {
    const char* const start = input.data();
    const std::optional<SseEvent> event = events_.next(input);
    const bool was_at_rest = std::exchange(is_at_rest_, events_.is_at_rest());
    const std::string_view bytes(start, was_at_rest && is_at_rest_ ? input.data() : start);
    return event && read_event(*event, bytes, out);
  }
  if (state_ == State::undecided) {
    decide_kind(input);
    return false;
  }
  const std::size_t limit = limits_.event_bytes;
  if (input.size() > limit - body_.size()) throw limit_error("the reply", "event_bytes", limit);
  body_ += std::exchange(input, {});
  return false;
}

/// The first byte after a byte-order mark and white space decides. OpenRouter sends white space
/// to keep a connection alive until its JSON is ready.
void ReplyDecoder::decide_kind(std::string_view& input) {
  std::string_view first = input.substr(0, 1);
  const bool is_in_mark =
      leading_bytes_ < byte_order_mark.size() && first.front() == byte_order_mark[leading_bytes_];
  if (is_in_mark || trimmed(first).empty()) {
    ++leading_bytes_;
    input.remove_prefix(1);
    events_.next(first);
  } else if (looks_like_html(first)) {
    throw not_a_reply("an HTML page");
  } else {
    state_ = first == "{" || first == "[" ? State::json : State::events;
  }
}

bool ReplyDecoder::read_event(const SseEvent& event, std::string_view bytes, ChatChunk& out) {
  if (!event.stray_json.empty()) {
    if (const std::optional<Error> error = find_error_in_text(event.stray_json))
      throw Error(*error);
    if (event.data.empty()) return false;
  }
  if (event.name == "error") throw decode_stream_error(event.data);
  if (!event.error_field.empty()) {
    if (!trimmed(event.data).empty()) answer_->read_event(event, queue_);
    throw decode_stream_error(event.error_field);
  }
  if (DecodedEvent* const decoded = answer_->can_take() ? shortcut_.read(event, bytes) : nullptr) {
    return answer_->take(*decoded, out, queue_);
  }
  shortcut_.forget();
  if (answer_->read_event(event, queue_)) {
    conclude(Ending::marked);
  } else if (!queue_.empty() && event.is_ended) {
    shortcut_.learn(event, *answer_);
  }
  return false;
}

void ReplyDecoder::end(const std::optional<Error>& failure) {
  if (state_ == State::complete || state_ == State::failed) return;
  try {
    if (state_ == State::json) {
      answer_->read_body(ReplyJson(body_, limits_, &queued_).value(), queue_);
      return conclude(Ending::marked);
    }
    while (const std::optional<SseEvent> event = events_.finish()) {
      const auto position = std::ssize(queue_);
      if (ChatChunk first; read_event(*event, "", first))
        queue_.insert(queue_.begin() + position, std::move(first));
      if (state_ == State::complete) return;
    }
    if (!events_.foreign_text().empty() && !failure) {
      throw not_a_reply('"' + std::string(events_.foreign_text()) + '"');
    }
    conclude(failure ? Ending::broken : Ending::closed);
  } catch (const Error& error) {
    const bool lacks_cause = failure && error.kind() == ErrorKind::truncated;
    fail(lacks_cause ? with_cause(error, *failure) : error);
  }
}

void ReplyDecoder::conclude(Ending ending) {
  answer_->finish(ending, queue_);
  state_ = State::complete;
}

void ReplyDecoder::fail(const Error& error) {
  failure_ = error;
  state_ = State::failed;
}

}  // namespace cochat::wire
