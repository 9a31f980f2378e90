#include <array>
#include <cochat/limits.hpp>

#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "server/dialects/errors.hpp"
#include "server/dialects/responses/carried_items.hpp"
#include "server/dialects/responses/served.hpp"
#include "server/dialects/turn_encoder.hpp"
#include "wire/reply/logprobs.hpp"

namespace cochat::wire::responses {
namespace {

/// What the events of one kind of item are called.
struct ItemWords {
  std::string_view id_prefix;
  std::string_view type;
  std::string_view said;  ///< The member that has its whole text.
  std::string_view delta;
  std::string_view done;
  std::string_view part = {};  ///< The type of its one part, if it has one.
  std::string_view parts = {};
  std::string_view part_index = {};
  std::string_view part_added = {};
  std::string_view part_done = {};
};

/// For any kind but `other`.
const ItemWords& words_for(const ServedItem& item) {
  static constexpr std::array<ItemWords, 6> words{{
      {"msg_", "message", "text", "response.output_text.delta", "response.output_text.done",
       "output_text", "content", "content_index", "response.content_part.added",
       "response.content_part.done"},
      {"msg_", "message", "refusal", "response.refusal.delta", "response.refusal.done", "refusal",
       "content", "content_index", "response.content_part.added", "response.content_part.done"},
      {"rs_", "reasoning", "text", "response.reasoning_summary_text.delta",
       "response.reasoning_summary_text.done", "summary_text", "summary", "summary_index",
       "response.reasoning_summary_part.added", "response.reasoning_summary_part.done"},
      {"fc_", "function_call", "arguments", "response.function_call_arguments.delta",
       "response.function_call_arguments.done"},
      {"ctc_", "custom_tool_call", "input", "response.custom_tool_call_input.delta",
       "response.custom_tool_call_input.done"},
      {"tsc_", "tool_search_call", "arguments", "", ""},
  }};
  return words.at(static_cast<std::size_t>(item.kind) + item.tool);
}

/// Reasoning that only holds a wrapper has none.
bool has_part(const ServedItem& item) {
  return item.kind != ServedItem::call &&
         !(item.kind == ServedItem::reasoning && item.is_closed && item.said.empty());
}

void add_logprobs(JsonWriter& object, std::span<const TokenLogprob> logprobs) {
  JsonArrayWriter tokens = object.open_array("logprobs");
  for (const TokenLogprob& token : logprobs) append_logprob(tokens.next(), token);
  tokens.close();
}

void write_part(JsonWriter part, const ServedItem& item, bool is_whole) {
  part.add("type", words_for(item).part);
  part.add(words_for(item).said, is_whole ? std::string_view(item.said) : "");
  if (item.kind == ServedItem::text) {
    JsonArrayWriter annotations = part.open_array("annotations");
    for (std::size_t i = 0; is_whole && i < item.annotations.size(); ++i)
      annotations.add(item.annotations[i]);
    annotations.close();
    add_logprobs(part, is_whole ? item.logprobs : std::span<const TokenLogprob>());
  }
  part.close();
}

void add_counts(JsonWriter& response, const Usage& usage) {
  const auto input = static_cast<std::uint64_t>(usage.prompt_tokens.value_or(0));
  const auto output = static_cast<std::uint64_t>(usage.output_tokens().value_or(0));
  JsonWriter counts = response.open("usage");
  counts.add("input_tokens", input);
  JsonWriter of_input = counts.open("input_tokens_details");
  of_input.add("cached_tokens", usage.cached_tokens.value_or(0));
  of_input.add("cache_write_tokens", usage.cache_write_tokens);
  if (const json::value* split =
          member(member(usage.extra, "prompt_tokens_details"), "cache_write_tokens_details"))
    of_input.add("cache_write_tokens_details", *split);
  of_input.close();
  counts.add("output_tokens", output);
  JsonWriter of_output = counts.open("output_tokens_details");
  of_output.add("reasoning_tokens", usage.reasoning_tokens.value_or(0));
  of_output.close();
  counts.add("total_tokens", input + output);
  counts.close();
  response.add_text("service_tier", usage.service_tier);
}

class ResponseEncoder final : public TurnEncoder {
 public:
  explicit ResponseEncoder(const AnswerForm& form)
      : TurnEncoder({.api = Api::responses,
                     .id_prefix = "resp_",
                     .repeats_output = true,
                     .parts_texts = true,
                     .has_other_tools = true},
                    form) {}

  void fail(const Error& error, const std::optional<Usage>& usage, std::string& out) override {
    begin(ChatChunk(), out);
    json::object details = openai_error(error);
    // OpenAI's types have these members flat, and its server nests them.
    JsonWriter event = open_numbered("error");
    for (const char* name : {"code", "message", "param"}) event.add(name, details.at(name));
    event.add("error", details);
    close_event(event);
    // Codex retries any code that it does not know.
    if (error.kind() == ErrorKind::invalid_request || details.at("code") == "content_filter") {
      details["code"] = "invalid_prompt";
    }
    write_state("response.failed", "failed", usage, details);
  }

 private:
  bool takes_annotation(json::object& annotation) const override {
    const std::string type(text_of(member(annotation, "type")));
    if (json::value* nested = annotation.if_contains(type);
        nested != nullptr && nested->is_object()) {
      annotation = other_members(nested->get_object(), {});  // As chat completions has it.
      annotation["type"] = type;
    }
    return type.ends_with("_citation") || type == "file_path";
  }

  /// Reasoning does not, since it is bound to an id that was not known when its item began.
  bool passes(const TurnItem& item, std::string_view) const override {
    return item.kind != TurnItem::Kind::reasoning;
  }

  void append_item(std::string& out, const ServedItem& item) const override {
    if (is_streamed() || !is_carried(item)) return append_item(out, item, true);
    std::string carried;
    append_item(carried, item, true);
    append_item(out, item, true, id_carrying(carried));
  }

  /// Callers send a function's call back in full, and an approval names its request by the id.
  bool is_carried(const ServedItem& item) const {
    return has_items_in_ids() &&
           (item.kind != ServedItem::call || item.tool != ServedItem::function) &&
           text_of(member(item.members, "type")) != "mcp_approval_request";
  }

  /// An `id` takes the place of its own.
  void append_item(std::string& out, const ServedItem& item, bool is_whole,
                   const std::string& id = "") const {
    if (item.kind == ServedItem::other) {
      if (id.empty()) return append_json_object(out, item.members);
      json::object members = item.members;
      members["id"] = id;
      return append_json_object(out, members);
    }
    const json::object members = other_members(item.members, {"id", "annotations"});
    const ItemWords& words = words_for(item);
    JsonWriter object(out, &members);
    object.add("id", id.empty() ? id_of(item) : id);
    object.add("type", words.type);
    const bool was_open = is_last(item) || item.kind == ServedItem::call;
    const bool is_cut = item.is_withdrawn || (was_open && ended_early(finish_reason()));
    const std::string_view ending = is_cut ? "incomplete" : "completed";
    object.add("status", is_whole ? ending : "in_progress");
    if (item.kind == ServedItem::call) {
      object.add("call_id", item.call_id);
      if (item.tool == ServedItem::tool_search) {
        object.add("execution", "client");
        object.add("arguments", parse_leniently(is_whole ? std::string_view(item.said) : "{}",
                                                Limits().json_depth)
                                    .value);
      } else {
        object.add("name", item.name);
        object.add(words.said, is_whole ? std::string_view(item.said) : "");
      }
    } else {
      if (item.kind != ServedItem::reasoning) object.add("role", "assistant");
      if (is_whole) object.add_text("encrypted_content", item.token);
      JsonArrayWriter parts = object.open_array(words.parts);
      if (is_whole && has_part(item)) write_part(parts.open(), item, true);
      parts.close();
    }
    object.close();
  }

  void write_start(const std::optional<Usage>&) override {
    write_state("response.created", "in_progress");
    write_state("response.in_progress", "in_progress");
  }

  void write_item_start(const ServedItem& item) override {
    write_item_event("response.output_item.added", item, false);
    if (item.kind == ServedItem::other) return;
    item_id_ = id_of(item);
    is_in_part_ = has_part(item);
    if (is_in_part_) write_part_event(words_for(item).part_added, item, false);
  }

  void write_piece(const ServedItem& item, std::string_view piece,
                   std::span<const TokenLogprob> logprobs) override {
    if (item.tool == ServedItem::tool_search) return;
    note_members(item_id_, event_count_);
    note_items(item_id_);
    // Nearly every event is one of these, so what is known to need no escapes is written as text.
    const ItemWords& words = words_for(item);
    const bool is_in_call = item.kind == ServedItem::call;
    append_all(out(), {"event: ", words.delta, "\ndata: {\"type\":\"", words.delta,
                       R"(","sequence_number":)", std::to_string(event_count_++), R"(,"item_id":")",
                       item_id_, R"(","output_index":)", std::to_string(item.index),
                       is_in_call ? "" : R"(,")", words.part_index,
                       is_in_call ? R"(,"delta":)" : R"(":0,"delta":)"});
    append_json_string(out(), piece);
    if (item.kind == ServedItem::text)
      append_json_array(out() += R"(,"logprobs":)", logprobs, append_logprob);
    out() += "}\n\n";
  }

  void write_annotation(const ServedItem& item, std::size_t index) override {
    JsonWriter event = open_inner("response.output_text.annotation.added", item);
    event.add("annotation_index", index);
    event.add("annotation", item.annotations[index]);
    close_event(event);
  }

  void write_item_end(const ServedItem& item) override {
    if (is_in_part_ || (item.kind == ServedItem::call && item.tool != ServedItem::tool_search)) {
      JsonWriter event = open_inner(words_for(item).done, item);
      if (item.tool == ServedItem::function) event.add_text("name", item.name);
      event.add(words_for(item).said, item.said);
      if (item.kind == ServedItem::text) add_logprobs(event, item.logprobs);
      close_event(event);
    }
    if (std::exchange(is_in_part_, false)) write_part_event(words_for(item).part_done, item, true);
    write_item_event("response.output_item.done", item, true);
    if (is_carried(item)) append_item(carried_.empty() ? carried_ : carried_ += ',', item, true);
  }

  /// An item's id precedes its text, so one more item carries them all. It is left out of the last
  /// event's output, whose last item callers take for the answer.
  void write_carrier() {
    const std::string id = id_carrying_others(std::exchange(carried_, {}));
    for (const std::string_view type :
         {"response.output_item.added", "response.output_item.done"}) {
      JsonWriter event = open_numbered(type);
      event.add("output_index", written_count());
      JsonWriter item = event.open("item");
      item.add("id", id);
      item.add("type", "reasoning");
      item.add("status", type.ends_with("done") ? "completed" : "in_progress");
      item.open_array("summary").close();
      item.close();
      close_event(event);
    }
  }

  void write_end(const std::optional<Usage>& usage) override {
    const std::string status = ended_early(finish_reason()) ? "incomplete" : "completed";
    if (!carried_.empty()) write_carrier();
    if (is_streamed()) return write_state("response." + status, status, usage.value_or(Usage()));
    write_response(JsonWriter(out()), status, usage.value_or(Usage()), nullptr);
  }

  std::string id_of(const ServedItem& item) const {
    return std::string(words_for(item).id_prefix) + stem_ + std::to_string(item.index);
  }

  JsonWriter open_numbered(std::string_view type) {
    JsonWriter event = open_event(type);
    event.add("sequence_number", event_count_++);
    return event;
  }

  /// Starts an event inside the item that is being written.
  JsonWriter open_inner(std::string_view type, const ServedItem& item) {
    JsonWriter event = open_numbered(type);
    event.add("item_id", item_id_);
    event.add("output_index", item.index);
    if (item.kind != ServedItem::call) event.add(words_for(item).part_index, 0);
    return event;
  }

  void write_part_event(std::string_view type, const ServedItem& item, bool is_whole) {
    JsonWriter event = open_inner(type, item);
    write_part(event.open("part"), item, is_whole);
    close_event(event);
  }

  void write_item_event(std::string_view type, const ServedItem& item, bool is_whole) {
    JsonWriter event = open_numbered(type);
    event.add("output_index", item.index);
    event.key("item");
    append_item(out(), item, is_whole);
    close_event(event);
  }

  void write_state(std::string_view type, std::string_view status,
                   const std::optional<Usage>& usage = std::nullopt,
                   const json::value& error = nullptr) {
    JsonWriter event = open_numbered(type);
    write_response(event.open("response"), status, usage, error);
    close_event(event);
  }

  void write_response(JsonWriter response, std::string_view status,
                      const std::optional<Usage>& usage, const json::value& error) const {
    response.add("id", identity().id);
    response.add("object", "response");
    response.add("created_at", identity().created);
    response.add("status", status);
    response.add("model", identity().model);
    response.add("error", error);
    json::value details;
    if (status == "incomplete") {
      details.emplace_object()["reason"] =
          finish_reason() == FinishReason::length ? "max_output_tokens" : finish_reason().name();
      if (const json::value* own = member(ending(), "incomplete_details")) details = *own;
    }
    response.add("incomplete_details", details);
    add_output(response, "output");
    if (usage) add_counts(response, *usage);
    response.close();
  }

  std::string stem_ = made_up_id("");  // Of the items' ids.
  std::string item_id_;
  bool is_in_part_ = false;
  std::size_t event_count_ = 0;
  std::string carried_;  // The items of a stream that its last one will carry.
};

}  // namespace

std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form) {
  return std::make_unique<ResponseEncoder>(form);
}

// After its prefix, it has 24 hexadecimal digits and an index. Providers use 16, 32 or more.
bool is_made_up_item_id(std::string_view id) noexcept {
  const std::string_view digits = id.substr(id.find('_') + 1);
  return digits.size() > 24 && digits.size() < 30 &&
         digits.find_first_not_of("0123456789abcdef") == digits.npos &&
         digits.find_first_not_of("0123456789", 24) == digits.npos;
}

}  // namespace cochat::wire::responses
