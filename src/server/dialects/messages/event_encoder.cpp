#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "server/dialects/messages/served.hpp"
#include "server/dialects/turn_encoder.hpp"
#include "server/dialects/wrapper.hpp"
#include "wire/messages/request.hpp"

namespace cochat::wire::messages {
namespace {

void add_usage(JsonWriter& object, const Usage& usage) {
  const std::int64_t read = usage.cached_tokens.value_or(0);
  const std::int64_t written = usage.cache_write_tokens.value_or(0);
  std::int64_t fresh = usage.prompt_tokens.value_or(0);
  for (const std::int64_t cached : {read, written}) fresh -= std::min(fresh, cached);
  JsonWriter counts = object.open("usage");
  counts.add("input_tokens", fresh);
  counts.add("cache_read_input_tokens", read);
  counts.add("cache_creation_input_tokens", written);
  counts.add("output_tokens", usage.output_tokens().value_or(0));
  if (usage.reasoning_tokens) {
    JsonWriter details = counts.open("output_tokens_details");
    details.add("thinking_tokens", usage.reasoning_tokens);
    details.close();
  }
  for (const char* name : {"cache_creation", "server_tool_use", "iterations", "speed"}) {
    if (const json::value* value = member(usage.extra, name)) counts.add(name, *value);
  }
  counts.close();
}

/// At its start, a block lacks what its deltas will bring.
void append_block(std::string& out, const ServedItem& item, bool is_whole) {
  const std::string_view said = is_whole ? std::string_view(item.said) : "";
  json::object members;
  if (item.kind == ServedItem::other || item.kind == ServedItem::call) members = item.members;
  if (!is_whole && members.contains("input")) members["input"].emplace_object();
  if (item.kind == ServedItem::call) {
    members["type"] = "tool_use";
    members["id"] = item.call_id;
    members["name"] = item.name;
    out += to_text(with_input(std::move(members), said));
    return;
  }
  JsonWriter block(out, &members);
  if (item.kind == ServedItem::reasoning) {
    block.add("type", "thinking");
    block.add("thinking", said);
    block.add("signature", is_whole ? item.token : "");
  } else if (item.kind != ServedItem::other) {
    block.add("type", "text");
    block.add("text", said);
    if (is_whole) block.add_array("citations", item.annotations, append_json_value);
  }
  block.close();
}

class MessageEncoder final : public TurnEncoder {
 public:
  explicit MessageEncoder(const AnswerForm& form)
      : TurnEncoder({.api = Api::messages, .id_prefix = "msg_", .can_withdraw = true}, form) {}

  void fail(const Error& error, const std::optional<Usage>&, std::string& out) override {
    out.append("event: error\ndata: ").append(error_body(restate(error))) += "\n\n";
  }

  void keep_alive(std::string& out) override {
    out += "event: ping\ndata: {\"type\":\"ping\"}\n\n";
  }

 private:
  bool takes_annotation(json::object& annotation) const override {
    return text_of(member(annotation, "type")).ends_with("_location");
  }

  bool passes(const TurnItem& item, std::string_view reasoning) const override {
    if (text_of(member(item.native, "type")) != "thinking") return true;
    const json::value* signature = member(item.native, "signature");
    return text_of(member(item.native, "thinking")) == reasoning && !text_of(signature).empty() &&
           !is_wrapper(signature);
  }

  void append_item(std::string& out, const ServedItem& item) const override {
    append_block(out, item, true);
  }

  void write_start(const std::optional<Usage>& usage) override {
    JsonWriter event = open_event("message_start");
    JsonWriter message = event.open("message");
    add_message(message, usage);
    message.add("stop_reason", nullptr);
    message.add("stop_sequence", nullptr);
    message.close();
    close_event(event);
  }

  void write_item_start(const ServedItem& item) override {
    JsonWriter event = open_block_event("content_block_start", item);
    event.key("content_block");
    append_block(out(), item, false);
    close_event(event);
  }

  void write_piece(const ServedItem& item, std::string_view piece,
                   std::span<const TokenLogprob>) override {
    if (piece.empty()) return;
    if (item.kind == ServedItem::reasoning)
      return write_delta(item, "thinking_delta", "thinking", piece);
    if (item.kind == ServedItem::text || item.kind == ServedItem::refusal) {
      return write_delta(item, "text_delta", "text", piece);
    }
    write_delta(item, "input_json_delta", "partial_json", piece);
  }

  void write_annotation(const ServedItem& item, std::size_t index) override {
    write_delta(item, "citations_delta", "citation", item.annotations[index]);
  }

  void write_item_end(const ServedItem& item) override {
    if (item.kind == ServedItem::reasoning && !item.is_withdrawn)
      write_delta(item, "signature_delta", "signature", item.token);
    const json::value* input = member(item.members, "input");
    if (item.kind == ServedItem::other && input != nullptr) write_piece(item, to_json(*input), {});
    JsonWriter event = open_block_event("content_block_stop", item);
    if (item.is_withdrawn) event.add("incomplete", true);
    close_event(event);
  }

  void write_end(const std::optional<Usage>& usage) override {
    const json::value* edits = member(ending(), "context_management");
    if (!is_streamed()) {
      JsonWriter message(out());
      add_message(message, usage);
      add_outcome(message);
      if (edits != nullptr) message.add("context_management", *edits);
      return message.close();
    }
    JsonWriter event = open_event("message_delta");
    JsonWriter delta = event.open("delta");
    add_outcome(delta);
    delta.close();
    add_usage(event, usage.value_or(Usage()));
    if (edits != nullptr) event.add("context_management", *edits);
    close_event(event);
    JsonWriter stop = open_event("message_stop");
    close_event(stop);
  }

  JsonWriter open_block_event(std::string_view type, const ServedItem& item) const {
    JsonWriter event = open_event(type);
    event.add("index", item.index);
    return event;
  }

  template <class Value>
  void write_delta(const ServedItem& item, std::string_view type, std::string_view name,
                   const Value& value) const {
    // Nearly every event is one of these, so what is known to need no escapes is written as text.
    append_all(
        out(),
        {"event: content_block_delta\n", R"(data: {"type":"content_block_delta","index":)",
         std::to_string(item.index), R"(,"delta":{"type":")", type, R"(",")", name, R"(":)"});
    append_json(out(), value);
    out() += "}}\n\n";
  }

  void add_message(JsonWriter& message, const std::optional<Usage>& usage) const {
    message.add("id", identity().id);
    message.add("type", "message");
    message.add("role", "assistant");
    message.add("model", identity().model);
    add_output(message, "content");
    add_usage(message, usage.value_or(Usage()));
  }

  void add_outcome(JsonWriter& object) const {
    const std::string_view sequence = text_of(member(ending(), "stop_sequence"));
    object.add("stop_reason", stop_reason(!sequence.empty()));
    sequence.empty() ? object.add("stop_sequence", nullptr) : object.add("stop_sequence", sequence);
    for (const char* name : {"stop_details", "container"}) {
      if (const json::value* value = member(ending(), name)) object.add(name, *value);
    }
  }

  std::string_view stop_reason(bool has_sequence) const {
    const FinishReason& reason = finish_reason();
    if (reason == FinishReason::content_filter) return "refusal";
    const std::string_view own =
        text_of(member(ending(), "stop_reason"));  // A provider's of this dialect.
    if (ended_early(reason) && !own.empty()) return own;
    if (is_one_of(reason.name(),
                  {"pause_turn", "compaction", "server_timeout", "schema_enforcement_failed"}))
      return reason.name();
    if (ended_early(reason)) return "max_tokens";
    if (has_calls()) return "tool_use";
    return has_sequence ? "stop_sequence" : "end_turn";
  }
};

}  // namespace

std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form) {
  return std::make_unique<MessageEncoder>(form);
}

}  // namespace cochat::wire::messages
