#include "wire/turn/turn_builder.hpp"

#include "base/errors.hpp"
#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/chunk_access.hpp"
#include "values/finish_reasons.hpp"
#include "values/usage_report.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {

void throw_stray_arguments() {
  throw reply_error("the reply has arguments for a call that it has not started");
}

void TurnBuilder::identify(const JsonNode* answer) {
  const auto label = [&](std::string_view name) {
    const std::string_view text = text_of(member(answer, name));
    hold(text.size());
    return text;
  };
  if (envelope_.id().empty()) envelope().set_id(label("id"));
  if (envelope_.model().empty()) envelope().set_model(label("model"));
}

void TurnBuilder::report(const std::optional<Usage>& usage) {
  if (usage) hold(weight_of(usage->extra) + usage->service_tier.size());
  values::take_report(usage_, usage);
}

ChatChunk& TurnBuilder::queue_chunk() {
  // An event's chunks wait together, and three bytes of it can become one that takes a kilobyte.
  constexpr std::size_t kilo = 1024;
  if (out_->size() > std::max(kilo, limits_.event_bytes / kilo)) {
    throw limit_error("the number of items in an event", "event_bytes", limits_.event_bytes);
  }
  return out_->emplace_back();
}

void TurnBuilder::begin(ChatChunk& chunk) {
  has_begun_ = true;
  chunk.set_usage(usage_).edit_choices().front().set_role(Role::assistant);
}

inline ChoiceDelta& TurnBuilder::add_like(const ChatChunk& model) {
  note_members(out_, envelope_);
  note_members(content_size_, has_begun_);
  detail::ChunkAccess::note_copy(model);
  ChatChunk& chunk = first_ != nullptr ? *std::exchange(first_, nullptr) : queue_chunk();
  chunk = model;
  if (!has_begun_) begin(chunk);
  return chunk.edit_choices().front();
}

ChoiceDelta& TurnBuilder::add_chunk() { return add_like(envelope_); }

void TurnBuilder::add_content(std::string_view text, const Logprobs* logprobs) {
  if (text.empty() && logprobs == nullptr) return;
  content_size_ += text.size();
  ChoiceDelta& delta = add_chunk().set_content(text);
  if (logprobs != nullptr) delta.set_logprobs(*logprobs);
}

void TurnBuilder::add_refusal(std::string_view text) {
  if (text.empty()) return;
  has_refusal_ = true;
  add_chunk().set_refusal(text);
}

void TurnBuilder::add_reasoning(std::size_t position, std::string_view text) {
  if (text.empty()) return;
  if (last_thinker_.value_or(position) != position) add_chunk().set_reasoning(blank_line);
  last_thinker_ = position;
  add_chunk().set_reasoning(text);
}

void TurnBuilder::add_annotation(const json::value& annotation) {
  give_items();
  json::object members;
  members["annotations"].emplace_array().push_back(annotation);
  add_chunk().set_message_extra(std::move(members));
}

int TurnBuilder::number_call() {
  if (call_count_ == limits_.tool_calls) {
    throw tool_calls_error(limits_.tool_calls);
  }
  return static_cast<int>(call_count_++);
}

void TurnBuilder::name_call(int index, std::string_view id, std::string_view name) {
  add_chunk().set_tool_calls({ToolCallDelta(index, std::string(id), std::string(name), "")});
}

void TurnBuilder::add_arguments(int index, std::string_view text) {
  if (arguments_.choices().empty())
    (arguments_ = envelope_).edit_choices().front().set_tool_calls({ToolCallDelta()});
  ToolCallDelta& piece = detail::ChunkAccess::tool_calls(arguments_.edit_choices().front()).front();
  piece.index = index;
  piece.arguments.clear();
  piece.arguments += text;
  add_like(arguments_);
  if (text.size() > 1024) arguments_ = ChatChunk();  // Nothing counts what it keeps.
}

void TurnBuilder::add_to_custom_call(int index, std::string_view id, std::string_view name,
                                     std::string_view input) {
  ToolCallDelta piece(index, std::string(id), "", "");
  piece.extra["type"] = "custom";
  json::object& custom = piece.extra["custom"].emplace_object();
  if (!name.empty()) custom["name"] = name;
  custom["input"] = input;
  add_chunk().set_tool_calls({std::move(piece)});
}

void TurnBuilder::add_progress() {
  if (has_begun_) add_chunk();
}

void TurnBuilder::begin_item(std::size_t position, const json::object& native) {
  TurnItem item;
  dialect_->describe_item(native, item);
  if (item.kind != TurnItem::Kind::server_call) return;
  item.position = position;
  item.native = native;  // Only now, since a tool's result may be large.
  item.is_finished = false;
  give({std::move(item)});
}

void TurnBuilder::finish_item(TurnItem item, bool is_bare) {
  const std::size_t bytes = sizeof item + weight_of(item.native);
  if (item.kind == TurnItem::Kind::reasoning) item.binding = binding_;
  waiting_items_.push_back(std::move(item));
  is_bare && !has_items_ ? hold(bytes) : give_items();
}

void TurnBuilder::give_items() {
  if (waiting_items_.empty()) return;
  has_items_ = true;
  give(std::exchange(waiting_items_, {}));
}

void TurnBuilder::withdraw(TurnItem item) {
  if (item.kind == TurnItem::Kind::call) --call_count_;
  if (item.kind == TurnItem::Kind::text && item.begin < item.end) content_size_ = item.begin;
  item.is_withdrawn = true;
  give({std::move(item)});
}

void TurnBuilder::give(std::vector<TurnItem> items) {
  Turn turn;
  turn.api = dialect_->api;
  turn.host = host_;
  turn.items = std::move(items);
  add_chunk().set_turn(std::move(turn));
}

void TurnBuilder::finish(std::string_view reason) {
  values::check_finish_reason(reason, has_text() || has_reasoning() || call_count_ > 0);
  if (reason == "stop" && call_count_ > 0) reason = "tool_calls";
  add_chunk().set_finish_reason(values::read_finish_reason(reason));
  out_->back().set_usage(usage_);
}

void TurnBuilder::hold(std::size_t bytes) {
  if (bytes > limits_.event_bytes - held_bytes_) {
    throw limit_error("what is held of the answer", "event_bytes", limits_.event_bytes);
  }
  held_bytes_ += bytes;
}

}  // namespace cochat::wire
