#include "wire/responses/item_reader.hpp"

#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/json_depth.hpp"
#include "wire/reply/logprobs.hpp"
#include "wire/reply/reply_json.hpp"
#include "wire/responses/annotations.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::responses {
namespace {

/// Null for reasoning in another form than the one that the item's came in.
Item::Text* text_in(Item& item, TextKind kind) {
  if (kind == TextKind::refusal) return &item.refusal;
  return item.source.value_or(kind) == kind ? &item.text : nullptr;
}

/// The members `name` of `parts` that are not empty.
std::string joined(const JsonNode* parts, std::string_view name, std::string_view separator) {
  std::string whole;
  for (const JsonNode& part : items_of(parts)) {
    const std::string_view text = text_of(member(&part, name));
    if (!text.empty()) whole.append(whole.empty() ? "" : separator).append(text);
  }
  return whole;
}

}  // namespace

Logprobs logprobs_in(const JsonNode* list) {
  Logprobs logprobs;
  logprobs.content = decode_token_logprobs(list);
  return logprobs;
}

std::string arguments_in(const JsonNode& wire) {
  const JsonNode* arguments = member(&wire, "arguments");
  return as_text(arguments != nullptr ? arguments : member(&wire, "input"));
}

std::uint64_t ItemReader::hash_of(std::string_view arguments) const try {
  return ContentHash()
      .add_json(ReplyJson(arguments.empty() ? "{}" : arguments, turn_->limits()).value().copy())
      .value();
} catch (const Error&) {
  return stable_hash(arguments);
}

bool ItemReader::contradicts(const Item& call, std::string_view whole) const {
  if (whole.starts_with(call.arguments)) return false;
  // Some servers repeat none of them, a part, or a placeholder.
  const bool is_part = call.arguments.starts_with(whole) && !JsonDepth().add(whole).is_whole();
  const bool is_placeholder = whole == "{}" && JsonDepth().add(call.arguments).is_whole();
  return !is_part && !is_placeholder && hash_of(whole) != hash_of(call.arguments);
}

void ItemReader::end_arguments(Item& call, std::string_view whole) {
  if (contradicts(call, whole)) {
    throw reply_error("the final arguments of the call of \"" + excerpt(call.name) +
                      "\" differ from those that were streamed");
  }
  if (call.has_all_arguments) return;
  if (whole.size() > call.arguments.size() && whole.starts_with(call.arguments)) {
    call.text.joiner = {};
    give(call, TextKind::arguments, whole.substr(call.arguments.size()));
  }
  call.has_all_arguments =
      !whole.empty() && (call.is_custom || JsonDepth().add(call.arguments).is_whole());
}

void ItemReader::describe(Item& item, const JsonNode* wire) {
  if (item.kind == ItemKind::message && item.phase.empty() && item.text.whole.empty()) {
    item.phase = excerpt(text_of(member(wire, "phase")), 64);
  }
  if (item.kind == ItemKind::other && !std::exchange(item.has_begun, true)) {
    turn_->begin_item(item.position, wire->copy().get_object());
  }
  if (item.kind != ItemKind::call) return;
  item.is_custom |=
      text_of(member(wire, "type")).find("custom_tool_call") != std::string_view::npos;
  const std::string_view id = item.call_id.empty() ? text_of(member(wire, "call_id")) : "";
  const std::string_view name = item.name.empty() ? text_of(member(wire, "name")) : "";
  if (id.empty() && name.empty()) return;
  if (!id.empty()) items_->set_call_id(item, id);
  turn_->hold(name.size());
  item.name += name;
  announce(item, id, name);
}

/// Arguments that come before their call's id and name wait for this.
void ItemReader::announce(Item& call, std::string_view id, std::string_view name) {
  const bool is_new = !call.call_index;
  const int index = is_new ? call.call_index.emplace(turn_->number_call()) : *call.call_index;
  const std::string_view waiting = is_new ? std::string_view(call.arguments) : "";
  if (call.is_custom) return turn_->add_to_custom_call(index, id, name, waiting);
  turn_->name_call(index, id, name);
  if (!waiting.empty()) turn_->add_arguments(index, waiting);
}

void ItemReader::begin_part(Item& item, TextKind kind, PartIndex index) {
  if (Item::Text* state = text_in(item, kind)) {
    state->part = {};
    state->part_index = index;
  }
}

[[gnu::flatten]] void ItemReader::add_piece(Item& item, TextKind kind, PartIndex index,
                                            std::string_view piece, const Logprobs& logprobs) {
  Item::Text* state = text_in(item, kind);
  if (state == nullptr || item.has_all_arguments) return;
  if (index && state->part_index.value_or(*index) != index) state->part = {};
  if (index) state->part_index = index;
  item.has_logprobs = item.has_logprobs || !logprobs.empty();
  add_to_part(item, kind, state->joiner.join(piece, buffer_),
              logprobs.empty() ? nullptr : &logprobs);
}

void ItemReader::finish_part(Item& item, TextKind kind, PartIndex index, std::string_view text) {
  if (item.kind == ItemKind::call) {
    if (!item.is_finished) end_arguments(item, text);
    return;
  }
  Item::Text* state = text_in(item, kind);
  if (state == nullptr) return;
  // The text decides before the index does, since Bedrock misnumbers parts.
  std::optional<std::string_view> rest = state->part.rest_of(text);
  if (!rest && state->part_index && index > state->part_index) {
    state->part = {};
    rest = text;
  }
  if (!rest || rest->empty() || (index && index < state->part_index && state->part.empty())) return;
  state->part_index = std::max(state->part_index, index);
  state->joiner = {};
  add_to_part(item, kind, *rest);
}

void ItemReader::add_to_part(Item& item, TextKind kind, std::string_view text,
                             const Logprobs* logprobs) {
  Item::Text& state = kind == TextKind::refusal ? item.refusal : item.text;
  const bool follows_part = !text.empty() && state.part.empty() && !state.whole.empty();
  if (follows_part && item.kind == ItemKind::reasoning) give(item, kind, blank_line);
  if (item.kind != ItemKind::call) state.part.add(text);
  give(item, kind, text, logprobs);
}

void ItemReader::extend(Item& item, TextKind kind, std::string_view whole) {
  Item::Text* state = text_in(item, kind);
  const std::string_view rest = state != nullptr ? state->whole.rest_of(whole).value_or("") : "";
  if (rest.empty()) return;
  state->joiner = {};
  state->part.add(rest);
  give(item, kind, rest);
}

void ItemReader::give(Item& item, TextKind kind, std::string_view text, const Logprobs* logprobs) {
  if (kind == TextKind::refusal) {
    item.refusal.whole.add(text);
    return turn_->add_refusal(text);
  }
  if (text.empty()) return turn_->add_content("", logprobs);
  item.source = kind;
  if (item.kind == ItemKind::call) {
    turn_->hold(text.size());
    item.arguments += text;
    if (!item.call_index) return turn_->add_progress();
    return item.is_custom ? turn_->add_to_custom_call(*item.call_index, "", "", text)
                          : turn_->add_arguments(*item.call_index, text);
  }
  const bool is_first = item.text.whole.empty();
  item.text.whole.add(text);
  if (item.kind == ItemKind::reasoning || is_aside(item)) {
    return turn_->add_reasoning(item.position, text);
  }
  if (last_speaker_ != nullptr && last_speaker_ != &item) {
    turn_->give_items();
    turn_->add_content(blank_line);
  }
  last_speaker_ = &item;
  if (is_first) item.begin = turn_->content_size();
  turn_->add_content(text, logprobs);
  item.end = turn_->content_size();
}

void ItemReader::add_annotation(Item& item, const JsonNode* annotation) {
  if (annotation == nullptr) return;
  ++item.annotation_count;
  turn_->add_annotation(annotation->copy());
}

void ItemReader::complete(Item& item, const JsonNode& wire) {
  describe(item, &wire);
  if (item.kind == ItemKind::message) {
    complete_message(item, wire);
  } else if (item.kind == ItemKind::reasoning) {
    extend(item, TextKind::raw_reasoning, joined(member(&wire, "content"), "text", blank_line));
    extend(item, TextKind::summary, joined(member(&wire, "summary"), "text", blank_line));
  } else if (item.kind == ItemKind::call) {
    item.was_cut |= text_of(member(&wire, "status")) == "incomplete";
    end_arguments(item, arguments_in(wire));
  }
}

void ItemReader::complete_message(Item& item, const JsonNode& wire) {
  const JsonNode* content = member(&wire, "content");
  extend(item, TextKind::content, joined(content, "text", "").append(text_of(content)));
  extend(item, TextKind::refusal, joined(content, "refusal", ""));
  const bool had_logprobs = std::exchange(item.has_logprobs, true);
  std::size_t count = 0;
  for (const JsonNode& part : items_of(content)) {
    if (!had_logprobs) {
      const Logprobs logprobs = logprobs_in(member(&part, "logprobs"));
      if (!logprobs.empty()) turn_->add_content("", &logprobs);
    }
    for (const JsonNode& annotation : items_of(member(&part, "annotations"))) {
      if (++count > item.annotation_count) add_annotation(item, &annotation);
    }
  }
}

void ItemReader::finish(Item& item, const JsonNode* wire) {
  if (std::exchange(item.is_finished, true)) return;
  if (item.kind == ItemKind::call && !item.call_index) announce(item, "", "");
  give(item, item.source.value_or(TextKind::content), item.text.joiner.flush());
  give(item, TextKind::refusal, item.refusal.joiner.flush());

  const bool is_said = item.kind == ItemKind::message && !is_aside(item);
  if (!is_said && item.kind != ItemKind::call) {
    if (wire == nullptr) return;
    TurnItem whole = item_in(turn_->dialect(), other_members(*wire, {}), item.position);
    if (item.kind == ItemKind::message) whole.kind = TurnItem::Kind::reasoning;
    return turn_->finish_item(std::move(whole), false);
  }
  json::object members;
  if (wire != nullptr) {
    members = other_members(*wire, {"content", "arguments", "input", "status"});
  } else if (!item.id.empty()) {
    members["id"] = item.id;
  }
  if (is_said) return finish_message(item, wire, std::move(members));
  members["type"] = item.is_custom ? "custom_tool_call" : "function_call";
  members["call_id"] = item.call_id;
  const bool is_bare = other_members(members, {"type", "id", "call_id", "name"}).empty();
  turn_->finish_item(item_in(turn_->dialect(), std::move(members), item.position), is_bare);
}

void ItemReader::finish_message(const Item& item, const JsonNode* wire, json::object members) {
  members["type"] = "message";
  if (!item.phase.empty()) members["phase"] = item.phase;
  join_annotations(member(wire, "content"), members);
  const bool is_bare = !members.contains("phase") && !members.contains("annotations");
  TurnItem text = item_in(turn_->dialect(), std::move(members), item.position);
  text.begin = item.begin;
  text.end = item.end;
  turn_->finish_item(std::move(text), is_bare);
}

}  // namespace cochat::wire::responses
