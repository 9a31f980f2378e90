#include <map>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/time.hpp"
#include "wire/errors/errors.hpp"
#include "wire/gemini/candidate_reader.hpp"
#include "wire/gemini/dialect.hpp"
#include "wire/gemini/usage_metadata.hpp"
#include "wire/reply/reply_json.hpp"
#include "wire/turn/turn_decoder.hpp"

namespace cochat::wire::gemini {
namespace {

// A `DecodedEvent` has the id, model, usage and time in its chunk. Its indexes are the candidate's
// and the size of the tools' prompt, its label is the finish reason, and its owner is the path of a
// piece of arguments.
enum PieceKind { text_piece, thought_piece, argument_piece };

constexpr std::string_view time_member = "createTime";

ChatChunk identity_in(const JsonNode& event) {
  ChatChunk chunk;
  chunk.set_id(text_of(member(&event, "responseId")))
      .set_model(text_of(member(&event, "modelVersion")));
  if (const JsonNode* time = member(&event, time_member))
    chunk.set_extra({{time_member, text_of(time)}});
  return chunk;
}

/// Whether `value` is an object whose other members say nothing.
bool has_only(const JsonNode* value, Names names) {
  return value != nullptr && value->is_object() &&
         std::ranges::all_of(value->get_object(), [&](const auto& each) {
           return is_one_of(each.key(), names) || (each.is_object() && each.get_object().empty());
         });
}

const JsonNode* only_item(const JsonNode* list) {
  return items_of(list).size() == 1 ? items_of(list).data() : nullptr;
}

/// Returns whether `part` is nothing but a piece.
bool decode_piece(const JsonNode* part, DecodedEvent& decoded) {
  if (part == nullptr || !part->is_object()) return false;
  const JsonNode* call = member(part, "functionCall");
  if (const JsonNode* piece = only_item(member(call, "partialArgs"))) {
    decoded.kind = argument_piece;
    decoded.owner = text_of(member(piece, "jsonPath"));
    decoded.piece.assign(text_of(member(piece, "stringValue")));
    return part->get_object().size() == 1 && call->get_object().size() == 2 &&
           is_true(member(call, "willContinue")) && is_true(member(piece, "willContinue"));
  }
  decoded.kind = is_true(member(part, "thought")) ? thought_piece : text_piece;
  decoded.piece.assign(text_of(member(part, "text")));
  return !has_other_members(*part, {"text", "thought"});
}

bool is_reply(const JsonNode& value) {
  return std::ranges::any_of(
      Names{"candidates", "usageMetadata", "promptFeedback", "responseId", "modelVersion"},
      [&](std::string_view name) { return member(&value, name) != nullptr; });
}

void check_prompt(const JsonNode* feedback) {
  const std::string_view reason = text_of(member(feedback, "blockReason"));
  if (reason.empty() || reason.ends_with("_UNSPECIFIED")) return;
  ErrorDetails details;
  details.provider_code = excerpt(reason);
  const std::string_view cause = text_of(member(feedback, "blockReasonMessage"));
  throw Error(ErrorKind::content_filter,
              "the server blocked the prompt for the reason \"" + details.provider_code + '"' +
                  (cause.empty() ? "" : ": " + excerpt(cause, 2000)),
              details);
}

/// Reads one answer. Each event has the form of a whole reply, and none marks the end.
class EventDecoder final : public AnswerDecoder {
 public:
  EventDecoder(const Limits& limits, const Expectation& expected)
      : limits_(limits), expected_{.choices = expected.choices, .host = expected.host} {}

  std::optional<DecodedEvent> decode_alone(std::string_view, const JsonNode& event) const override {
    const JsonNode* candidate = only_item(member(&event, "candidates"));
    if (member(&event, "error") != nullptr || member(&event, "promptFeedback") != nullptr ||
        !has_only(candidate, {"content", "index", "finishReason"}))
      return std::nullopt;
    DecodedEvent decoded;
    decoded.chunk = identity_in(event);
    decoded.indexes[0] = integer_of(member(candidate, "index"));
    decoded.label = text_of(member(candidate, "finishReason"));
    decoded.chunk.set_usage(usage_in(event, !decoded.label.empty()));
    decoded.indexes[1] = tool_prompt_in(event);
    const JsonNode* part = only_item(member(member(candidate, "content"), "parts"));
    if (!decode_piece(part, decoded) || decoded.piece.view().empty()) return std::nullopt;
    return decoded;
  }

  bool take(DecodedEvent& decoded, ChatChunk& first, std::vector<ChatChunk>& out) override {
    usage_.take(decoded.chunk.usage(), decoded.indexes[1]);
    if (latest_ == nullptr) identify(decoded.chunk);
    CandidateReader& reader = reader_for(decoded.indexes[0]);
    reader.turn().write_to(out, &first);
    if (decoded.kind == text_piece) {
      reader.add_text(decoded.piece.view());
    } else if (decoded.kind == thought_piece) {
      reader.add_thought(decoded.piece.view());
    } else {
      reader.add_to_argument(decoded.owner, decoded.piece.view());
    }
    if (!decoded.label.empty()) reader.take_reason(decoded.label);
    return !reader.turn().awaits_first();
  }

  bool read_event(const SseEvent& event, std::vector<ChatChunk>& out) override {
    const std::string_view data = trimmed(event.data);
    if (data == "[DONE]") return true;  // A gateway's.
    if (!event.name.empty() && !data.starts_with('{')) return false;
    ReplyJson parsed(event, limits_, memory());
    if (parsed.was_repaired()) parsed.mend();
    read(parsed.value(), out);
    return false;
  }

  /// A gateway that ignores `alt=sse` sends the events as one array.
  void read_body(const JsonNode& body, std::vector<ChatChunk>& out) override {
    const std::span<const JsonNode> events =
        body.is_array() ? items_of(&body) : std::span(&body, 1);
    if (std::ranges::none_of(events, is_reply)) reject_reply(body, dialect);
    for (const JsonNode& event : events) read(event, out);
  }

  void finish(Ending ending, std::vector<ChatChunk>& out) override {
    bool is_whole =
        ending != Ending::broken && readers_.size() >= std::max<std::size_t>(expected_.choices, 1);
    for (const auto& [index, reader] : readers_) {
      if (const std::optional<Error> failure = reader.failure()) fail(*failure, out);
      is_whole = is_whole && reader.has_ended();
    }
    if (!is_whole) fail(truncated_error("the reply ended before the answer was complete"), out);
    for (auto& [index, reader] : readers_) {
      reader.turn().write_to(out);
      reader.turn().report(usage_.report());
      reader.finish();
    }
  }

  std::size_t held_bytes() const noexcept override {
    return held_by_others_ + (latest_ != nullptr ? latest_->held_bytes() : 0);
  }

 private:
  void read(const JsonNode& event, std::vector<ChatChunk>& out) {
    if (!is_reply(event) || member(&event, "error") != nullptr) {
      if (const std::optional<Error> error = find_error(event)) fail(*error, out);
      if (member(&event, "choices") != nullptr ||
          dialect_of_event(text_of(member(&event, "type"))) != nullptr)
        reject_reply(event, dialect);
    }
    check_prompt(member(&event, "promptFeedback"));
    const std::span<const JsonNode> candidates = items_of(member(&event, "candidates"));
    const auto goes_on = [](const JsonNode& each) {
      return text_of(member(&each, "finishReason")).empty();
    };
    const bool may_be_last = candidates.empty() || !std::ranges::all_of(candidates, goes_on);
    usage_.take(usage_in(event, may_be_last), tool_prompt_in(event));
    if (latest_ == nullptr) identify(identity_in(event));
    for (const JsonNode& candidate : candidates) {
      if (!candidate.is_object()) continue;
      CandidateReader& reader = reader_for(integer_of(member(&candidate, "index")));
      reader.turn().write_to(out);
      reader.read(candidate);
    }
  }

  /// Only until the first chunk is out.
  void identify(const ChatChunk& chunk) {
    if (!chunk.id().empty()) identity_.set_id(excerpt(chunk.id(), 1024));
    if (!chunk.model().empty()) identity_.set_model(excerpt(chunk.model(), 1024));
    if (const auto time = parse_date(text_of(member(chunk.extra(), time_member))))
      identity_.set_created(time->time_since_epoch().count());
  }

  CandidateReader& reader_for(std::optional<std::int64_t> sent) {
    const std::int64_t index = expected_.choices > 1 ? sent.value_or(0) : 0;
    if (latest_ != nullptr && index == latest_index_) return *latest_;
    constexpr std::size_t max_choices = 128;
    if (index != 0 && static_cast<std::size_t>(index) >= std::min(expected_.choices, max_choices))
      throw reply_error("the reply has the candidate " + std::to_string(index) +
                        ", which was not asked for");
    const std::size_t held = held_bytes();
    if (readers_.size() > 1 && held > limits_.event_bytes)
      throw limit_error("what is held of the answer", "event_bytes", limits_.event_bytes);
    const auto [place, is_new] =
        readers_.try_emplace(index, static_cast<int>(index), limits_, expected_);
    latest_ = &place->second;
    latest_index_ = index;
    if (is_new) {
      latest_->turn()
          .envelope()
          .set_id(identity_.id())
          .set_model(identity_.model())
          .set_created(identity_.created());
    }
    held_by_others_ = held - latest_->held_bytes();
    if (readers_.size() == 1) latest_->turn().report(first_report());
    return *latest_;
  }

  /// For the first chunk, so that an answer which is cancelled has most of its usage.
  std::optional<Usage> first_report() {
    std::optional<Usage> usage = usage_.report();
    if (usage) usage->extra.clear();
    return usage;
  }

  /// What was generated is billed, so its usage comes before the error.
  [[noreturn]] void fail(const Error& error, std::vector<ChatChunk>& out) {
    if (std::optional<Usage> usage = usage_.report())
      out.emplace_back(identity_).set_usage(std::move(usage));
    throw Error(error);
  }

  Limits limits_;
  Expectation expected_;
  ChatChunk identity_;
  UsageMetadata usage_;
  std::map<std::int64_t, CandidateReader> readers_;
  CandidateReader* latest_ = nullptr;
  std::int64_t latest_index_ = 0;
  std::size_t held_by_others_ = 0;
};

}  // namespace

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected) {
  return std::make_unique<EventDecoder>(limits, expected);
}

}  // namespace cochat::wire::gemini
