#include "protocol/reply_decoder.hpp"

#include <array>
#include <boost/json/monotonic_resource.hpp>

#include "protocol/error_decoder.hpp"
#include "protocol/json_repair.hpp"
#include "protocol/limit_error.hpp"
#include "protocol/utf8.hpp"

namespace cochat::protocol {
namespace {

Error truncation(std::string_view what) { return {ErrorKind::truncated, what}; }

/// A cut by a broken connection may not happen again, unlike one that the server chose.
Error with_cause(const Error& cut, const Error& cause) {
  ErrorDetails details;
  details.cause = cause.details().cause;
  details.retryable = true;
  return {ErrorKind::truncated, std::string(cut.what()) + ": " + cause.what(), details};
}

Error not_a_reply(std::string_view what) {
  return {ErrorKind::malformed, "the server sent " + std::string(what) +
                                    ", not a chat completion; the base URL may be wrong"};
}

/// Throws for JSON that could not be parsed. `may_be_cut` if nothing marked its end.
void check_parse(const ParsedJson& parsed, std::string_view text, bool may_be_cut,
                 const Limits& limits) {
  if (!parsed.error) return;
  if (parsed.error == boost::json::error::too_deep) {
    throw limit_error("the reply's JSON", "json_depth", limits.json_depth);
  }
  if (may_be_cut) throw truncation("the reply ended in the middle of its JSON");
  ErrorDetails details;
  details.cause = parsed.error;
  throw Error(ErrorKind::malformed,
              "the reply is not JSON (" + parsed.error.message() + "): " + excerpt(text), details);
}

}  // namespace

ReplyDecoder::ReplyDecoder(const Limits& limits, std::size_t requested_choices,
                           PatternCache* patterns)
    : events_(limits.event_bytes),
      chunks_(limits),
      patterns_(patterns),
      requested_choices_(requested_choices) {}

bool ReplyDecoder::next(std::string_view& input, ChatChunk& out) {
  while (queue_.empty()) {
    if (state_ == State::failed) throw *failure_;
    if (input.empty() || state_ == State::complete) return false;
    try {
      if (advance(input, out)) return true;
    } catch (const Error& error) {
      fail(error);
    }
  }
  out = std::move(queue_[given_++]);
  if (given_ == queue_.size()) {
    queue_.clear();
    given_ = 0;
  }
  return true;
}

/// Takes some of `input`. True if it set `out`; other chunks go to the queue.
bool ReplyDecoder::advance(std::string_view& input, ChatChunk& out) {
  if (state_ == State::events) {
    const std::optional<SseEvent> event = events_.next(input);
    return event && read_event(*event, true, out);
  }
  if (state_ == State::undecided) {
    decide_kind(input);
    return false;
  }
  const std::size_t limit = chunks_.limits().event_bytes;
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

bool ReplyDecoder::read_event(const SseEvent& event, bool is_ended, ChatChunk& out) {
  if (event.is_named_error) throw decode_stream_error(event.data);
  if (event.error_field.empty() && is_ended && take_shortcut(event.data, out)) return true;
  const std::string_view data = trimmed(event.data);
  const bool is_done = data == "[DONE]";
  if (!is_done && !data.empty() && data != "null") decode_event(data, is_ended);
  if (!event.error_field.empty()) throw decode_stream_error(event.error_field);
  if (is_done) conclude(true);
  if (data.empty() && !is_ended) throw truncation("the reply ended in the middle of an event");
  return false;
}

/// Sets `out` by a pattern, and keeps the full decoder's state as if that had seen the event.
bool ReplyDecoder::take_shortcut(std::string_view data, ChatChunk& out) {
  const bool is_repeat = pattern_.match(data, out);
  if (!is_repeat && !(pattern_.shares_head_with(data) && patterns_->match(pattern_, data, out))) {
    return false;
  }
  misses_ = 0;
  if (!is_repeat || pattern_.kind() == EventLayout::Kind::none) {
    chunks_.note(out.edit_choices().front());
  } else if (pattern_.kind() == EventLayout::Kind::arguments) {
    const ChoiceDelta& choice = out.choices().front();
    chunks_.continue_arguments(choice.index(), choice.tool_calls().front().arguments);
  }
  return true;
}

void ReplyDecoder::decode_event(std::string_view data, bool is_ended) {
  const bool has_new_tail = pattern_.shares_head_with(data);
  pattern_.forget();
  std::array<unsigned char, 4096> memory;  // Not cleared: the resource only hands it out.
  boost::json::monotonic_resource resource(memory.data(), memory.size());
  ParsedJson parsed = parse_leniently(data, chunks_.limits().json_depth, &resource);
  check_parse(parsed, data, !is_ended, chunks_.limits());
  const bool is_mended = parsed.was_repaired || surrogates_.is_holding();
  if (is_mended) {
    surrogates_.join(parsed.value);
    replace_surrogates(parsed.value);
  }
  chunks_.decode(parsed.value, ChunkDecoder::Form::event, queue_);

  // Where events never repeat, as with logprobs or a counter in each, learning is rarely tried.
  ++misses_;
  const bool is_worth_learning = misses_ <= 4 || misses_ % 16 == 0;
  if (patterns_ != nullptr && is_worth_learning && !is_mended && queue_.size() == 1) {
    pattern_.learn(data, parsed.value, queue_.front());
    if (has_new_tail) patterns_->add(pattern_);
  }
}

void ReplyDecoder::decode_body() {
  boost::json::monotonic_resource resource;
  ParsedJson parsed = parse_leniently(body_, chunks_.limits().json_depth, &resource);
  check_parse(parsed, body_, parsed.error == boost::json::error::incomplete, chunks_.limits());
  if (parsed.was_repaired) replace_surrogates(parsed.value);
  chunks_.decode(parsed.value, ChunkDecoder::Form::whole, queue_);
}

void ReplyDecoder::end(const std::optional<Error>& failure) {
  if (state_ == State::complete || state_ == State::failed) return;
  try {
    if (state_ == State::json) {
      decode_body();
      return conclude(true);
    }
    ChatChunk unused;
    if (const std::optional<SseEvent> event = events_.finish()) read_event(*event, false, unused);
    if (state_ == State::complete) return;
    if (!events_.foreign_text().empty() && !failure) {
      throw not_a_reply('"' + std::string(events_.foreign_text()) + '"');
    }
    conclude(!failure && chunks_.has_finished(requested_choices_));
  } catch (const Error& error) {
    const bool lacks_cause = failure && error.kind() == ErrorKind::truncated;
    fail(lacks_cause ? with_cause(error, *failure) : error);
  }
}

void ReplyDecoder::conclude(bool is_whole) {
  if (!chunks_.has_choice()) throw truncation("the reply ended before the answer began");
  if (!is_whole) throw truncation("the reply ended before the answer was complete");
  if (surrogates_.is_holding()) {
    chunks_.decode(surrogates_.flush(), ChunkDecoder::Form::event, queue_);
  }
  state_ = State::complete;
}

void ReplyDecoder::fail(const Error& error) {
  failure_ = error;
  state_ = State::failed;
}

}  // namespace cochat::protocol
