#include <algorithm>
#include <cochat/json.hpp>
#include <set>

#include "base/footprint.hpp"
#include "base/json_access.hpp"
#include "base/json_tree.hpp"
#include "values/finish_reasons.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/usage_decoder.hpp"
#include "wire/responses/dialect.hpp"
#include "wire/responses/item_reader.hpp"
#include "wire/turn/turn_decoder.hpp"

namespace cochat::wire::responses {
namespace {

/// A text of an item, as an event or a part names it.
struct TextSubject {
  std::string_view name;
  TextKind text;
  ItemKind item;
  std::string_view whole = "text";  ///< The member that holds all of it.
};

constexpr std::array<TextSubject, 8> text_subjects{{
    {"output_text", TextKind::content, ItemKind::message},
    {"function_call_arguments", TextKind::arguments, ItemKind::call, "arguments"},
    {"custom_tool_call_input", TextKind::arguments, ItemKind::call, "input"},
    {"reasoning_summary_text", TextKind::summary, ItemKind::reasoning},
    {"summary_text", TextKind::summary, ItemKind::reasoning},
    {"reasoning_text", TextKind::raw_reasoning, ItemKind::reasoning},
    {"reasoning", TextKind::raw_reasoning, ItemKind::reasoning},
    {"refusal", TextKind::refusal, ItemKind::message, "refusal"},
}};

const TextSubject* find_subject(std::string_view name) {
  const auto found = std::ranges::find(text_subjects, name, &TextSubject::name);
  return found != text_subjects.end() ? &*found : nullptr;
}

std::optional<std::int64_t> part_index_in(const JsonNode* event, TextKind kind) {
  return integer_of(member(event, kind == TextKind::summary ? "summary_index" : "content_index"));
}

ItemName name_in_event(ItemKind kind, const JsonNode* event) {
  return {kind, text_of(member(event, "item_id")), text_of(member(event, "call_id")),
          integer_of(member(event, "output_index"))};
}

ItemName name_of_item(const JsonNode* item, std::optional<std::int64_t> index) {
  const ItemKind kind = kind_of_item(item);
  return {kind, text_of(member(item, "id")),
          kind == ItemKind::call ? text_of(member(item, "call_id")) : "", index};
}

bool is_under_way(std::string_view status) { return is_one_of(status, {"queued", "in_progress"}); }

/// It differs from that of chat completions only in its names.
std::optional<Usage> usage_of_response(const JsonNode* response) {
  const JsonNode* wire = member(response, "usage");
  if (wire == nullptr || !wire->is_object()) return std::nullopt;
  json::object renamed = other_members(
      *wire, {"input_tokens", "input_tokens_details", "output_tokens", "output_tokens_details"});
  for (const auto& [name, chat_name] : {std::pair{"input_tokens", "prompt_tokens"},
                                        {"input_tokens_details", "prompt_tokens_details"},
                                        {"output_tokens", "completion_tokens"},
                                        {"output_tokens_details", "completion_tokens_details"}}) {
    if (const JsonNode* value = member(wire, name)) renamed[chat_name] = value->copy();
  }
  std::optional<Usage> usage = decode_usage(&JsonTree().add(std::move(renamed)));
  if (!usage) return usage;
  if (!usage->total_tokens && usage->prompt_tokens && usage->completion_tokens) {
    usage->total_tokens = *usage->prompt_tokens + *usage->completion_tokens;
  }
  const std::string_view tier = text_of(member(response, "service_tier"));
  if (!tier.empty()) usage->service_tier = tier;
  return usage;
}

/// Reads one answer of Responses.
class EventDecoder final : public TurnDecoder {
 public:
  EventDecoder(const Limits& limits, const Expectation& expected)
      : TurnDecoder(responses::dialect, limits, expected),
        items_(turn()),
        reader_(turn(), items_, expected.is_json),
        max_tokens_(expected.max_tokens) {}

 private:
  std::optional<DecodedEvent> decode_piece(const TypedEvent& event) const override {
    constexpr std::string_view step = ".delta";
    const std::string_view type = event.type.substr(event.type.find('.') + 1);
    const TextSubject* subject =
        type.ends_with(step) ? find_subject(type.substr(0, type.size() - step.size())) : nullptr;
    if (subject == nullptr) return std::nullopt;
    const ItemName name = name_in_event(subject->item, event.value);
    if (!name.call_id.empty() || !text_of(member(event.value, "name")).empty()) return std::nullopt;
    DecodedEvent decoded;
    decoded.kind = static_cast<int>(subject - text_subjects.data());
    decoded.piece.assign(text_of(event.delta));
    decoded.owner = name.id;
    decoded.indexes = {name.index, part_index_in(event.value, subject->text)};
    decoded.chunk.add_choice(
        ChoiceDelta().set_logprobs(logprobs_in(member(event.value, "logprobs"))));
    return decoded;
  }

  void read_piece(const DecodedEvent& decoded) override {
    const TextSubject& subject = text_subjects[decoded.kind];
    Item& item = items_.find({subject.item, decoded.owner, "", decoded.indexes[0]});
    note_bytes(this, 1);
    note_use(item, reader_);
    note_items(item.id, decoded.owner);
    if (item.kind == ItemKind::call && !item.call_index) item.is_custom = subject.whole == "input";
    reader_.add_piece(item, subject.text, decoded.indexes[1], decoded.piece.view(),
                      decoded.chunk.choices().front().logprobs());
  }

  bool read(const TypedEvent& event) override {
    const std::string_view type = event.type.substr(event.type.find('.') + 1);
    if (pending_failure() != nullptr && type != "error") throw Error(*pending_failure());
    const std::size_t dot = type.rfind('.');
    if (dot != std::string_view::npos) {
      const std::string_view subject = type.substr(0, dot);
      const std::string_view step = type.substr(dot + 1);
      if (subject == "output_item") {
        read_item_event(step, event.value);
      } else if (type == "output_text.annotation.added") {
        reader_.add_annotation(items_.find(name_in_event(ItemKind::message, event.value)),
                               member(event.value, "annotation"));
      } else {
        read_text_event(subject, step, event);
      }
      return false;
    }
    if (type == "error") throw decode_stream_error(json_of(*event.value));
    const JsonNode* response = member(event.value, "response");
    identify(response);
    if (!is_one_of(type, {"completed", "incomplete", "done", "failed", "cancelled"})) return false;
    std::string_view status = text_of(member(response, "status"));
    if (status.empty() || is_under_way(status) || type == "failed") status = type;
    read_output(member(response, "output"));
    read_end(response, status == "done" ? "completed" : status);
    return pending_failure() == nullptr;
  }

  bool read_whole(const JsonNode& body) override {
    const JsonNode* output = member(&body, "output");
    const std::string_view status = text_of(member(&body, "status"));
    const bool is_response = (output != nullptr && output->is_array()) ||
                             (text_of(member(&body, "object")) == "response" && !status.empty());
    if (!is_response) reject(body);
    identify(&body);
    read_output(output);
    if (is_under_way(status)) return false;
    const bool has_failed = status.empty() && find_error(body);
    read_end(&body, has_failed ? "failed" : status);
    return pending_failure() == nullptr;
  }

  void identify(const JsonNode* response) {
    turn().identify(response);
    ChatChunk& envelope = turn().envelope();
    if (envelope.created() == 0)
      envelope.set_created(integer_of(member(response, "created_at")).value_or(0));
  }

  void read_item_event(std::string_view step, const JsonNode* event) {
    const JsonNode* wire = member(event, "item");
    if (wire == nullptr || !wire->is_object()) return;
    const ItemName name = name_of_item(wire, integer_of(member(event, "output_index")));
    if (step == "added") {
      reader_.describe(items_.find_to_begin(name, text_of(member(wire, "name"))), wire);
    } else if (step == "done") {
      Item* item = &items_.find_to_finish(name);
      // Some servers give all their calls one `call_id`.
      if (item->call_index && item->is_finished && name.id != item->id &&
          reader_.contradicts(*item, arguments_in(*wire)))
        item = &items_.add(name);
      reader_.complete(*item, *wire);
      reader_.finish(*item, wire);
    }
  }

  void read_text_event(std::string_view subject, std::string_view step, const TypedEvent& event) {
    const JsonNode* part = subject.ends_with("_part") ? member(event.value, "part") : nullptr;
    if (part != nullptr) subject = text_of(member(part, "type"));
    const TextSubject* found = find_subject(subject);
    if (found == nullptr) {
      if (step == "delta") turn().add_progress();  // A server tool's input.
      return;
    }
    if (!is_one_of(step, {"delta", "added", "done"})) return;

    Item& item = items_.find(name_in_event(found->item, event.value));
    if (item.kind == ItemKind::call) reader_.describe(item, event.value);
    const std::optional<std::int64_t> index = part_index_in(event.value, found->text);
    if (step == "delta") {
      reader_.add_piece(item, found->text, index, text_of(event.delta),
                        logprobs_in(member(event.value, "logprobs")));
    } else if (step == "added") {
      ItemReader::begin_part(item, found->text, index);
    } else {
      reader_.finish_part(item, found->text, index,
                          text_of(member(part != nullptr ? part : event.value, found->whole)));
    }
  }

  using CallsByContent = std::multimap<std::pair<std::string, std::uint64_t>, Item*>;

  /// The streamed calls, but for those that `output` has under their own ids.
  CallsByContent calls_missing_from(const JsonNode* output) const {
    std::set<std::string_view> ids;
    for (const JsonNode& wire : items_of(output)) ids.insert(text_of(member(&wire, "call_id")));
    CallsByContent missing;
    for (Item* call : items_.of_kind(ItemKind::call)) {
      if (!ids.empty() && !ids.contains(call->call_id))
        missing.emplace(std::pair(call->name, reader_.hash_of(call->arguments)), call);
    }
    return missing;
  }

  /// The item that `wire` repeats, which is the `number`th of its kind in the last event, or null.
  Item* streamed_item(const JsonNode& wire, const ItemName& name, std::size_t number,
                      CallsByContent& missing) const {
    Item* item = items_.find_by_id(name);
    if (name.kind == ItemKind::call && !missing.empty() &&
        (item == nullptr || item->call_id != name.call_id)) {
      const std::pair content(std::string(text_of(member(&wire, "name"))),
                              reader_.hash_of(arguments_in(wire)));
      if (const auto same = missing.extract(content)) return same.mapped();
    }
    const std::vector<Item*>& known = items_.of_kind(name.kind);
    if (item == nullptr && number < known.size()) item = known[number];
    return item != nullptr &&
                   (item->call_id.empty() || is_one_of(name.call_id, {"", item->call_id}))
               ? item
               : nullptr;
  }

  /// The items that end an answer may be all of it, a repeat of it under other ids, or none.
  void read_output(const JsonNode* output) {
    const bool had_text = turn().has_text();
    const bool had_reasoning = turn().has_reasoning();
    const bool had_items = !items_.all().empty();
    CallsByContent missing = calls_missing_from(output);
    std::map<ItemKind, std::size_t> counts;
    std::size_t position = 0;
    for (const JsonNode& wire : items_of(output)) {
      if (!wire.is_object()) continue;
      const ItemName name = name_of_item(&wire, std::nullopt);
      const std::size_t number = counts[name.kind]++;
      Item* item = had_items ? streamed_item(wire, name, number, missing) : nullptr;
      const bool is_repeat = (name.kind == ItemKind::message && had_text) ||
                             (name.kind == ItemKind::reasoning && had_reasoning);
      ++position;
      if (item == nullptr) {
        if (is_repeat && name.kind == ItemKind::message) continue;
        item = &items_.add(name);
        if (name.kind == ItemKind::reasoning) item->position = position - 1;
      }
      if (!is_repeat) reader_.complete(*item, wire);
      reader_.finish(*item, &wire);
    }
  }

  void read_end(const JsonNode* response, std::string_view status) {
    if (is_one_of(status, {"failed", "cancelled"})) {
      if (const std::optional<Error> cause = find_error_member(response)) throw Error(*cause);
      const Error failure(ErrorKind::server, "the server ended the answer with the status \"" +
                                                 std::string(status) + '"');
      return status == "failed" ? await_cause(failure) : throw Error(failure);
    }
    for (Item& item : items_.all()) reader_.finish(item, nullptr);
    const std::optional<Usage> usage = usage_of_response(response);
    turn().report(usage);
    if (is_one_of(status, {"completed", ""})) {
      // Only the count shows that llama.cpp has cut an answer.
      const bool is_cut = max_tokens_ && usage && usage->completion_tokens == max_tokens_;
      if (is_cut) return turn().finish("length");
      const bool has_cut_call = std::ranges::any_of(items_.all(), &Item::was_cut);
      return turn().finish(has_cut_call ? "incomplete" : "stop");
    }
    const JsonNode* details = member(response, "incomplete_details");
    const std::string_view reason = text_of(member(details, "reason"));
    const std::string_view ending = values::as_early_end(reason);
    if (!reason.empty() && ending != reason)
      turn().envelope().set_extra({{"incomplete_details", details->copy()}});
    turn().finish(ending);
  }

  ItemTable items_;
  ItemReader reader_;
  std::optional<std::int64_t> max_tokens_;
};

}  // namespace

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected) {
  return std::make_unique<EventDecoder>(limits, expected);
}

}  // namespace cochat::wire::responses
