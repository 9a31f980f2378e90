#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/finish_reasons.hpp"
#include "wire/messages/block_reader.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/reply/reply_json.hpp"
#include "wire/reply/usage_decoder.hpp"
#include "wire/turn/turn_decoder.hpp"

namespace cochat::wire::messages {
namespace {

constexpr std::array<std::string_view, 3> input_counts{"input_tokens", "cache_read_input_tokens",
                                                       "cache_creation_input_tokens"};

/// Reads one answer of Messages.
class EventDecoder final : public TurnDecoder {
 public:
  EventDecoder(const Limits& limits, const Expectation& expected)
      : TurnDecoder(messages::dialect, limits, expected), blocks_(turn()) {}

 private:
  std::optional<DecodedEvent> decode_piece(const TypedEvent& event) const override {
    if (event.type != "content_block_delta" || event.delta == nullptr || !event.delta->is_object())
      return std::nullopt;
    const PieceKind kind = kind_of_piece(event.delta);
    DecodedEvent decoded;
    decoded.kind = static_cast<int>(kind);
    decoded.piece.assign(text_of(member(event.delta, piece_member(kind))));
    decoded.indexes[0] = integer_of(member(event.value, "index"));
    const bool has_more = has_other_members(*event.delta, {"type", piece_member(kind)});
    if (decoded.piece.view().empty() || has_more) return std::nullopt;
    return decoded;
  }

  void read_piece(const DecodedEvent& decoded) override {
    blocks_.add_piece(decoded.indexes[0], static_cast<PieceKind>(decoded.kind),
                      decoded.piece.view());
  }

  bool read(const TypedEvent& event) override {
    const std::optional<std::int64_t> index = integer_of(member(event.value, "index"));
    if (event.type == "content_block_delta") {
      blocks_.add_delta(index, member(event.value, "delta"), event.delta);
    } else if (event.type == "content_block_start") {
      blocks_.start(index, member(event.value, "content_block"));
    } else if (event.type == "content_block_stop") {
      is_true(member(event.value, "incomplete")) ? blocks_.withdraw(index) : blocks_.stop(index);
    } else if (event.type == "message_start") {
      read_start(member(event.value, "message"));
    } else if (event.type == "message_delta") {
      read_outcome(member(event.value, "delta"));
      read_outcome(event.value);
    } else if (event.type == "message_stop") {
      read_end();
      return true;
    }
    return false;
  }

  bool read_whole(const JsonNode& body) override {
    const JsonNode* content = member(&body, "content");
    const bool has_blocks = content != nullptr && content->is_array();
    if (!has_blocks && text_of(member(&body, "type")) != "message") reject(body);
    read_start(&body);
    read_end();
    return true;
  }

  bool finish_unmarked() override {
    if (stop_reason_.empty()) return false;
    read_end();
    return true;
  }

  void read_start(const JsonNode* message) {
    if (blocks_.has_any()) {
      throw reply_error("the reply began another message in the middle of one");
    }

    turn().identify(message);
    read_outcome(message);
    for (const JsonNode& block : items_of(member(message, "content"))) {
      blocks_.start(std::nullopt, &block);
      blocks_.stop(std::nullopt);
    }
  }

  void read_outcome(const JsonNode* outcome) {
    if (const std::string_view reason = text_of(member(outcome, "stop_reason")); !reason.empty()) {
      stop_reason_ = reason;
      refusal_ = text_of(member(member(outcome, "stop_details"), "explanation"));
      turn().hold(stop_reason_.size() + refusal_.size());
    }
    for (const char* name : {"stop_sequence", "stop_details", "container", "context_management"}) {
      if (const JsonNode* value = member(outcome, name)) {
        turn().hold(weight_of(*value));
        notes_[name] = value->copy();
      }
    }
    read_usage(member(outcome, "usage"));
  }

  void read_usage(const JsonNode* wire) {
    if (wire == nullptr || !wire->is_object()) return;
    decltype(inputs_) inputs;
    std::ranges::transform(input_counts, inputs.begin(),
                           [&](std::string_view name) { return count_in({member(wire, name)}); });
    // Gateways fill the last report with zeros.
    const bool has_input = std::ranges::any_of(inputs, [](auto count) { return count > 0; });
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && (has_input || !inputs_[i])) inputs_[i] = inputs[i];
    }
    if (const auto count = count_in({member(wire, "output_tokens")})) output_ = count;

    // The rest, such as OpenRouter's cost, is as in chat completions.
    json::object rest = other_members(*wire, {input_counts[0], input_counts[1], input_counts[2],
                                              "output_tokens", "output_tokens_details"});
    keep_nested(rest, *wire, "output_tokens_details", {"thinking_tokens"});
    Usage usage = decode_usage(&JsonTree().add(std::move(rest))).value_or(Usage());
    const auto& [fresh, read, written] = inputs_;
    if (fresh || read || written) {
      usage.prompt_tokens = fresh.value_or(0) + read.value_or(0) + written.value_or(0);
    }
    usage.cached_tokens = read;
    usage.cache_write_tokens = written;
    usage.completion_tokens = output_;
    if (usage.prompt_tokens && output_) usage.total_tokens = *usage.prompt_tokens + *output_;
    usage.reasoning_tokens =
        count_in({member(member(wire, "output_tokens_details"), "thinking_tokens")});
    is_fast_ = is_fast_ || usage.service_tier == "fast";  // Only the first report may say so.
    if (is_fast_) usage.service_tier = "fast";
    if (usage != Usage()) turn().report(usage);
  }

  void read_end() {
    if (stop_reason_.empty()) {
      if (!blocks_.has_any()) throw truncated_error("the reply ended before the answer began");
      if (blocks_.has_open_call())
        throw truncated_error("the reply ended before the answer was complete");
    }
    blocks_.stop_all();
    turn().add_refusal(refusal_);
    // Gateways also send the reasons of chat completions. One that is not known finishes nothing.
    std::string_view reason = stop_reason_;
    if (is_one_of(reason, {"tool_use", "tool_calls"})) {
      reason = "tool_calls";
    } else if (is_one_of_in_any_case(reason, {"end_turn", "stop_sequence", "stop"})) {
      reason = "stop";
    } else if (!reason.empty()) {
      if (!is_one_of(reason, {"max_tokens", "length", "refusal", "content_filter", "pause_turn"}))
        notes_["stop_reason"] = reason;
      reason = values::as_early_end(reason);
    }
    turn().envelope().set_extra(std::move(notes_));
    turn().finish(reason);
  }

  BlockReader blocks_;
  std::string stop_reason_;
  std::string refusal_;
  json::object notes_;  // Such as the stop sequence, for the last chunk's `extra`.
  // The prompt is the sum of three counts, each of which a report may lack.
  std::array<std::optional<std::int64_t>, 3> inputs_;
  std::optional<std::int64_t> output_;
  bool is_fast_ = false;
};

}  // namespace

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected) {
  return std::make_unique<EventDecoder>(limits, expected);
}

}  // namespace cochat::wire::messages
