#include "server/dialects/request_reader.hpp"

#include <cochat/error.hpp>

#include "base/errors.hpp"
#include "server/dialects/wrapper.hpp"
#include "values/members.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {

AnswerForm read_answer_form(const json::value& wire) {
  const RequestField body(&wire);
  if (!wire.is_object()) {
    throw request_error("a request must be a JSON object");
  }
  return {std::string(body["model"].text()), body["stream"].flag().value_or(false)};
}

RequestReader::RequestReader(json::value body, Api api, std::string_view list, Reservation& memory)
    : body_(std::move(body)), api_(api), list_(list), memory_(&memory) {
  const RequestField top = this->body();
  top.object();
  request_.model = top["model"].text();
  request_.temperature = top["temperature"].number<double>();
  request_.top_p = top["top_p"].number<double>();
  const auto items = items_of(top[list].get());
  request_.messages.reserve(1 + std::ranges::count_if(items, &json::value::is_object));
}

void RequestReader::add(Message&& message) {
  end_turn();
  request_.messages.push_back(std::move(message));
  places_.push_back(place_);
}

Message& RequestReader::turn() {
  if (turn_) return *turn_;
  places_.push_back(place_);
  turn_.emplace(Role::assistant, "").turn.api = api_;
  turn_->turn.items.reserve(2);  // Most turns are a text and a call.
  return *turn_;
}

void RequestReader::rewrite_turn() {
  turn();
  places_.back().can_go_as_it_came = false;
}

void RequestReader::add_text(std::string_view text, json::object members,
                             std::string_view separator) {
  std::string& content = turn().content;
  if (text.empty()) return;
  if (!content.empty()) content += separator;
  TurnItem& item = turn_->turn.items.emplace_back();
  item.kind = TurnItem::Kind::text;
  item.begin = content.size();
  item.end = (content += text).size();
  item.native = std::move(members);
}

void RequestReader::add_refusal(std::string_view text) { turn().refusal += text; }

void RequestReader::add_call(ToolCall&& call, json::object members) {
  TurnItem& item = turn().turn.items.emplace_back();
  item.kind = TurnItem::Kind::call;
  item.id = call.id;
  item.native = std::move(members);
  turn_->tool_calls.push_back(std::move(call));
}

void RequestReader::add_reasoning(std::string_view text, const RequestField& token,
                                  const RequestField& item, bool is_replayable) {
  if (const std::optional<json::value> contents = unwrap(token.get(), *memory_)) {
    take_wrapper(*contents);
    rewrite_turn();
  } else if (is_replayable) {
    add_item(item);
  }
  add_paragraph(turn().reasoning, text);
}

void RequestReader::add_item(const RequestField& item) {
  add_opaque(item_in(dialect_of(api_), other_members(item.object(), {})), api_, "");
}

void RequestReader::add_item_apart(const RequestField& item) {
  end_turn();
  add_item(item);
  end_turn();
}

/// The items of a turn are one provider's, so those of another begin a new turn.
void RequestReader::add_opaque(const TurnItem& item, Api api, const std::string& host) {
  if (!can_join(turn().turn, api, host) && std::ranges::any_of(turn_->turn.items, is_opaque)) {
    rewrite_turn();
    end_turn();
    rewrite_turn();
  }
  Turn& held = turn().turn;
  held.api = api;
  if (!host.empty()) held.host = host;
  held.items.push_back(item);
}

/// No wrapper holds the items of texts and calls. They are made anew from the caller's, which are
/// in the provider's order.
void RequestReader::take_wrapper(const json::value& contents) {
  const RequestField wrapper(&contents, "the wrapper of some reasoning");
  if (wrapper["extra"]) {
    json::object extra = other_members(wrapper["extra"].object(), {});
    const Turn wrapped = take_stored_turn(extra);
    for (const TurnItem& item : wrapped.items) add_opaque(item, wrapped.api, wrapped.host);
    has_wrapped_items_ = has_wrapped_items_ || !wrapped.items.empty();
    values::merge_members(turn().extra, extra);
  }
  if (wrapper["member"]) turn().reasoning_member = wrapper["member"].text();
  if (wrapper["calls"]) values::merge_members(call_extras_, wrapper["calls"].object());
}

void RequestReader::end_turn() {
  if (!turn_) return;
  Message& message = request_.messages.emplace_back(std::move(*turn_));
  turn_.reset();
  const json::object call_extras = std::exchange(call_extras_, {});
  for (ToolCall& call : message.tool_calls) {
    const json::value* extra = call_extras.if_contains(call.id);
    if (extra != nullptr && extra->is_object())
      values::merge_members(call.extra, extra->get_object());
  }
  // Beside wrapped items the others have lost the provider's ids, and a gap at the start says that
  // the turn is not whole.
  std::size_t position = std::exchange(has_wrapped_items_, false) ? 1 : 0;
  bool is_bare = true;
  for (TurnItem& item : message.turn.items) {
    item.position = position++;
    if (!is_opaque(item) && message.turn.api != api_) item.native.clear();
    is_bare = is_bare && item.native.size() == item.native.count("id");
  }
  if (is_bare) message.turn = Turn();
}

void RequestReader::keep_others_of(std::string_view name, Names modelled) {
  keep_nested(request_.extra, body_.get_object(), name, modelled);
}

void RequestReader::keep_tool(const RequestField& tool) {
  array_in(request_.extra["tools"]).push_back(*tool.get());
}

ChatRequest RequestReader::finish(Names modelled) {
  end_turn();
  for (const auto& [name, value] : body_.get_object()) {
    const bool is_read = is_one_of(name, {list_, "model", "stream", "temperature", "top_p"});
    if (!value.is_null() && !is_read && !is_one_of(name, modelled)) request_.extra[name] = value;
  }
  keep_sources(request_, std::move(body_), api_, true, list_, places_);
  return std::move(request_);
}

}  // namespace cochat::wire
