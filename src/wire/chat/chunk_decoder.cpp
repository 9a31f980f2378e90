#include "wire/chat/chunk_decoder.hpp"

#include <cochat/json.hpp>
#include <span>

#include "base/errors.hpp"
#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/json_tree.hpp"
#include "base/memory.hpp"
#include "base/text.hpp"
#include "values/chunk_access.hpp"
#include "values/finish_reasons.hpp"
#include "values/usage_report.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat {
namespace wire::chat {
namespace {

/// Whether `other_members(object, modelled)` would give `known` again, without making it.
bool has_same_others(const JsonNode& object, Names modelled, const json::object& known) {
  const auto* next = known.begin();
  for (const JsonNode& each : object.get_object()) {
    if (each.is_null() || is_one_of(each.key(), modelled)) continue;
    if (next == known.end() || !is_same_name(next->key(), each.key()) ||
        !is_copy(each, next->value()))
      return false;
    ++next;
  }
  return next == known.end();
}

std::span<const JsonNode> choices_in(const JsonNode& reply, const Limits& limits) {
  const JsonNode* list = member(reply, "choices");
  if (list == nullptr) return {};
  if (!list->is_array()) throw_wrong_type("choices", "an array");
  if (list->get_array().size() > limits.choices) {
    throw limit_error("an event's choices", "choices", limits.choices);
  }
  return items_of(list);
}

const JsonNode* object_member(const JsonNode& object, std::string_view name) {
  const JsonNode* value = member(object, name);
  if (value == nullptr) return nullptr;
  // PHP writes an empty object as an empty array.
  if (value->is_array() && value->get_array().empty()) return nullptr;
  if (!value->is_object()) throw_wrong_type(name, "an object");
  return value;
}

std::optional<Error> error_in_choice(const JsonNode& choice, bool has_output) {
  if (auto error = find_error_member(&choice)) return error;
  for (const std::string_view name : {"native_finish_reason", "finish_reason"}) {
    if (auto error = values::finish_error(text_of(member(&choice, name)), has_output)) return error;
  }
  return std::nullopt;
}

enum EventKind { without_call, with_call };
enum EventIndex { choice_index, call_index };

Error not_a_completion(const JsonNode& reply) {
  return {ErrorKind::malformed, "the reply is not a chat completion: " + excerpt(json_of(reply))};
}

}  // namespace

void ChunkDecoder::decode(const JsonNode& reply, Form form, std::vector<ChatChunk>& out) {
  const bool is_ping = text_of(member(&reply, "type")) == "ping";  // Anthropic.
  if (is_ping && form != Form::whole && member(&reply, "choices") == nullptr) return;
  std::optional<Error> failure = find_error(reply);
  if (!reply.is_object()) throw failure ? *failure : not_a_completion(reply);
  const bool lists_choices = member(reply, "choices") != nullptr;
  if (form == Form::whole && !lists_choices && !failure) throw not_a_completion(reply);

  ChatChunk chunk = envelope_of(reply);
  std::optional<Usage> report = decode_usage(member(member(reply, "x_groq"), "usage"));
  std::size_t position = 0;
  for (const JsonNode& choice : choices_in(reply, limits_)) {
    if (choice.is_null()) continue;
    if (!choice.is_object()) throw_wrong_type("choices", "an array of objects");
    ChoiceDelta delta = read_choice(choice, position++, form);
    if (!failure) failure = error_in_choice(choice, choices_[delta.index()].has_output);
    values::take_report(report, decode_usage(member(&choice, "usage")));  // Moonshot.
    const auto choices = chunk.choices();
    if (std::ranges::find(choices, delta.index(), &ChoiceDelta::index) != choices.end()) {
      out.push_back(std::exchange(chunk, envelope_));
    }
    chunk.add_choice(std::move(delta));
  }
  values::take_report(report, decode_usage(member(reply, "usage")));
  const bool has_usage = report.has_value();
  if (has_usage) {
    add_totals(*report);
    chunk.set_usage(std::move(report));
  }

  if (position > 0 || has_usage || !(failure || reply.get_object().empty()))
    out.push_back(std::move(chunk));
  if (failure) throw *failure;
}

std::optional<DecodedEvent> ChunkDecoder::decode_alone(const JsonNode& event) const {
  const JsonNode* list = member(&event, "choices");
  if (list == nullptr || items_of(list).size() > 1) return std::nullopt;
  std::vector<ChatChunk> chunks;
  ChunkDecoder(limits_, 1).decode(event, Form::lone_event, chunks);
  DecodedEvent decoded;
  decoded.chunk = std::move(chunks.front());
  decoded.label = text_of(member(&event, "service_tier"));
  if (decoded.chunk.choices().empty()) return decoded;

  const JsonNode* choice = &items_of(list).front();
  const JsonNode* delta = object_member(*choice, "delta");
  if (delta == nullptr) return std::nullopt;
  decoded.indexes[choice_index] = integer_of(member(choice, "index"));
  std::vector<WireToolCall> calls = decode_tool_calls(*delta, limits_);
  if (calls.empty()) return decoded;

  ToolCallDelta& piece = calls.front().piece;
  if (calls.size() > 1 || !piece.name.empty() || !piece.extra.empty()) return std::nullopt;
  decoded.kind = with_call;
  decoded.piece.assign(piece.arguments);
  decoded.owner = std::move(piece.id);
  decoded.indexes[call_index] = calls.front().index;
  decoded.chunk.edit_choices().front().set_tool_calls({});
  return decoded;
}

void ChunkDecoder::take(DecodedEvent& decoded, ChatChunk& out) {
  ChatChunk& chunk = decoded.chunk;
  if (Survey::current() != nullptr) {
    note_bytes(this, 0, 32);  // The decoder that has it.
    note_use(requested_, choices_, totals_.service_tier);
    note_items(choices_);
    detail::ChunkAccess::note_copy(chunk);
  }
  note_tier(decoded.label);
  const bool has_choice = !chunk.choices().empty();
  if (has_choice) {
    ChoiceDelta& delta = chunk.edit_choices().front();
    delta.set_index(begin_choice(decoded.indexes[choice_index].value_or(0)));
    if (decoded.kind == with_call) take_call(decoded, delta);
  }
  if (chunk.usage()) add_totals(detail::ChunkAccess::usage(chunk));
  out = chunk;
  if (has_choice) note(out.edit_choices().front());

  // Only `flush()` reads it, and to share it would make the next decoded event copy it.
  const auto will_flush = [](const ChoiceState& each) {
    return each.calls.is_holding() || each.calls.ends_without_arguments();
  };
  if (std::ranges::any_of(choices_, will_flush)) {
    (envelope_ = chunk).set_choices({}).set_usage(std::nullopt);
  }
}

void ChunkDecoder::take_call(const DecodedEvent& decoded, ChoiceDelta& delta) {
  std::vector<ToolCallDelta>& pieces = detail::ChunkAccess::tool_calls(delta);
  pieces.clear();
  WireToolCall call{decoded.indexes[call_index], {}};
  if (!decoded.owner.empty()) call.piece.id = decoded.owner;
  call.piece.arguments = decoded.piece.view();
  place(std::move(call), Form::event, choices_[delta.index()], pieces);
}

bool ChunkDecoder::has_finished() const noexcept {
  for (std::size_t i = 0; i < choices_.size(); ++i) {
    const bool is_due = i < requested_ || choices_[i].has_begun;
    if (is_due && choices_[i].finish_reason == FinishReason::none) return false;
  }
  return has_choice() && choices_.size() >= requested_;
}

bool ChunkDecoder::looks_cut() const noexcept {
  bool has_said = false;
  for (const ChoiceState& choice : choices_) {
    const bool has_ended = choice.finish_reason != FinishReason::none;
    if (!has_ended && choice.calls.is_open()) return true;
    has_said |= has_ended || choice.has_output || choice.has_other_output;
  }
  return !has_said;
}

std::size_t ChunkDecoder::held_bytes() const noexcept {
  std::size_t bytes = envelope_.id().size() + envelope_.model().size() + extra_bytes_;
  for (const ChoiceState& choice : choices_)
    bytes += choice.calls.held_bytes() + choice.finish_reason.name().size();
  return bytes;
}

void ChunkDecoder::flush(std::vector<ChatChunk>& out) {
  for (std::size_t i = 0; i < choices_.size(); ++i) {
    ChoiceDelta delta(static_cast<int>(i));
    delta.set_tool_calls(choices_[i].calls.finish(limits_));
    // Nothing else would tell such a call from one that broke off after its name.
    if (!choices_[i].finish_reason && choices_[i].calls.ends_without_arguments())
      delta.set_finish_reason(FinishReason::tool_calls);
    if (delta.has_output() || delta.finish_reason())
      out.emplace_back(envelope_).add_choice(std::move(delta));
  }
}

ChatChunk ChunkDecoder::envelope_of(const JsonNode& reply) {
  const Names modelled{"id",      "object", "created", "model",
                       "choices", "usage",  "error",   "obfuscation"};
  const JsonNode* id = member(reply, "id");
  if (id != nullptr && id->is_number()) {
    envelope_.set_id(json_of(*id));
  } else {
    envelope_.set_id(text_of(id));
  }
  envelope_.set_model(text_of(member(reply, "model")))
      .set_created(integer_of(member(reply, "created")).value_or(0));
  if (!has_same_others(reply, modelled, envelope_.extra())) {
    json::object& extra = detail::ChunkAccess::extra(envelope_);
    extra.clear();
    add_other_members(extra, reply, modelled);
    extra_bytes_ = weight_of(envelope_.extra());
  }
  note_tier(text_of(member(reply, "service_tier")));
  return envelope_;
}

void ChunkDecoder::note_tier(std::string_view tier) {
  if (!tier.empty() && tier != totals_.service_tier) totals_.service_tier = excerpt(tier);
}

ChoiceDelta ChunkDecoder::read_choice(const JsonNode& wire, std::size_t position, Form form) {
  const int index = begin_choice(integer_of(member(wire, "index")).value_or(position));
  ChoiceState& state = choices_[index];

  // Perplexity sends both: a stream's `message` only sums up its deltas.
  const JsonNode* message = object_member(wire, form == Form::whole ? "message" : "delta");
  if (message == nullptr && form == Form::whole) {
    message = object_member(wire, "delta");
  } else if (message == nullptr && !state.has_output) {
    message = object_member(wire, "message");
    form = Form::whole;
  }
  ChoiceDelta delta = decode_choice(wire, message);
  delta.set_index(index);
  if (message != nullptr) delta.set_tool_calls(read_calls(*message, form, state));
  note(delta);
  return delta;
}

/// Returns the choice's own index.
int ChunkDecoder::begin_choice(std::int64_t wire_index) {
  const std::int64_t index = is_single() ? 0 : wire_index;
  if (static_cast<std::size_t>(index) >= choices_.size()) add_choices_up_to(index);
  choices_[index].has_begun = true;
  return static_cast<int>(index);
}

void ChunkDecoder::add_choices_up_to(std::int64_t index) {
  if (index < 0) throw_wrong_type("index", "0 or more");
  if (static_cast<std::size_t>(index) >= limits_.choices) {
    throw limit_error("choice " + std::to_string(index), "choices", limits_.choices);
  }
  choices_.resize(index + 1);
}

/// Mends the finish reason, and adds beside one what the choice held back.
void ChunkDecoder::note(ChoiceDelta& delta) {
  ChoiceState& state = choices_[delta.index()];
  state.has_output |= delta.has_output();
  for (const auto& each : delta.message_extra()) {
    if (state.has_output) break;
    state.has_other_output |=
        is_one_of(each.key(), {"audio", "images", "content_parts", "function_call"});
  }
  if (delta.finish_reason() == FinishReason::none) return;
  values::take_reason(state.finish_reason, delta.finish_reason());
  if (delta.finish_reason() != state.finish_reason) delta.set_finish_reason(state.finish_reason);
  std::vector<ToolCallDelta> held = state.calls.finish(limits_);
  if (held.empty()) return;
  held.insert(held.begin(), delta.tool_calls().begin(), delta.tool_calls().end());
  delta.set_tool_calls(std::move(held));
}

std::vector<ToolCallDelta> ChunkDecoder::read_calls(const JsonNode& message, Form form,
                                                    ChoiceState& state) const {
  std::vector<ToolCallDelta> pieces;
  for (WireToolCall& call : decode_tool_calls(message, limits_))
    place(std::move(call), form, state, pieces);
  return pieces;
}

void ChunkDecoder::place(WireToolCall&& call, Form form, ChoiceState& state,
                         std::vector<ToolCallDelta>& out) const {
  ToolCallDelta& piece = call.piece;
  // A blank one would start a call that has no name.
  const bool is_blank =
      piece.arguments.empty() && piece.id.empty() && piece.name.empty() && piece.extra.empty();
  if (form == Form::lone_event) {
    const auto most = static_cast<std::int64_t>(limits_.tool_calls);
    piece.index = static_cast<int>(std::clamp<std::int64_t>(call.index.value_or(0), 0, most));
    out.push_back(std::move(piece));
  } else if (!is_blank) {
    state.calls.place(call.index, form == Form::whole, std::move(piece), limits_, out);
  }
}

void ChunkDecoder::add_totals(Usage& report) {
  values::take_figures(totals_, report);
  values::take_figures(report, totals_);
}

}  // namespace wire::chat

ChatChunk chunk_from_json(const json::value& json) {
  using wire::chat::ChunkDecoder;
  std::vector<ChatChunk> chunks;
  ChunkDecoder(Limits()).decode(JsonTree().add(json), ChunkDecoder::Form::lone_event, chunks);
  if (chunks.size() > 1) wire::chat::throw_wrong_type("choices", "free of repeated indexes");
  return chunks.empty() ? ChatChunk() : std::move(chunks.front());
}

ChatCompletion completion_from_json(const json::value& json) {
  using wire::chat::ChunkDecoder;
  std::vector<ChatChunk> chunks;
  ChunkDecoder(Limits()).decode(JsonTree().add(json), ChunkDecoder::Form::whole, chunks);
  Accumulator answer;
  for (const ChatChunk& chunk : chunks) answer.add(chunk);
  return std::move(answer).completion();
}

}  // namespace cochat
