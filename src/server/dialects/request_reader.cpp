#include "server/dialects/request_reader.hpp"

#include <cochat/error.hpp>

#include "server/dialects/wrapper.hpp"
#include "values/member_merge.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {

AnswerForm read_answer_form(const json::value& wire) {
  const RequestField body(&wire);
  if (!wire.is_object()) {
    throw Error(ErrorKind::invalid_request, "a request must be a JSON object");
  }
  return {std::string(body["model"].text()), body["stream"].flag().value_or(false)};
}

RequestReader::RequestReader(const RequestField& body, std::string_view format, Reservation& memory)
    : body_(body), memory_(&memory), origin_{format} {
  request_.model = body["model"].text();
  request_.temperature = body["temperature"].number<double>();
  request_.top_p = body["top_p"].number<double>();
}

void RequestReader::note_essential(std::string_view name) {
  origin_.essentials.push_back(excerpt(name));
}

void RequestReader::note_essentials(const RequestField& field, std::string_view prefix,
                                    Names known) {
  if (!field) return;
  for (const auto& [name, value] : field.object()) {
    if (!value.is_null() && !is_one_of(name, known))
      note_essential(std::string(prefix).append(name));
  }
}

ContentPart RequestReader::essential_part(std::string_view name, const RequestField& part) {
  note_essential(name);
  return ContentPart(other_members(part.object(), {}));
}

void RequestReader::add(Message message) {
  end_turn();
  request_.messages.push_back(std::move(message));
}

Message& RequestReader::turn() {
  if (!turn_) turn_.emplace(Role::assistant, "").turn.api = api_named(origin_.format);
  return *turn_;
}

void RequestReader::add_text(std::string_view text, json::object members) {
  std::string& content = turn().content;
  if (text.empty()) return;
  if (!content.empty() && origin_.format == responses_format) content += blank_line;
  TurnItem& item = turn_->turn.items.emplace_back();
  item.kind = TurnItem::Kind::text;
  item.begin = content.size();
  item.end = (content += text).size();
  item.native = std::move(members);
}

void RequestReader::add_refusal(std::string_view text) { turn().refusal += text; }

void RequestReader::add_call(ToolCall call, json::object members) {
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
  } else if (is_replayable) {
    add_item(item);
  }
  std::string& reasoning = turn().reasoning;
  if (!text.empty()) reasoning.append(reasoning.empty() ? "" : blank_line).append(text);
}

void RequestReader::add_item(const RequestField& item) {
  const Dialect& dialect = *dialect_named(origin_.format);
  add_opaque(item_in(dialect, other_members(item.object(), {})), dialect.api, "");
}

/// The items of a turn are one provider's, so those of another begin a new turn.
void RequestReader::add_opaque(const TurnItem& item, Api api, const std::string& host) {
  if (!can_join(turn().turn, api, host) && std::ranges::any_of(turn_->turn.items, is_opaque)) {
    end_turn();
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
  Message message = *std::exchange(turn_, std::nullopt);
  const json::object call_extras = std::exchange(call_extras_, {});
  for (ToolCall& call : message.tool_calls) {
    const json::value* extra = call_extras.if_contains(call.id);
    if (extra != nullptr && extra->is_object()) call.extra = extra->get_object();
  }
  // Beside wrapped items the others have lost the provider's ids, and a gap at the start says that
  // the turn is not whole.
  std::size_t position = std::exchange(has_wrapped_items_, false) ? 1 : 0;
  bool is_bare = true;
  for (TurnItem& item : message.turn.items) {
    item.position = position++;
    if (!is_opaque(item) && message.turn.api != api_named(origin_.format)) item.native.clear();
    is_bare = is_bare && item.native.size() == item.native.count("id");
  }
  if (is_bare) message.turn = Turn();
  request_.messages.push_back(std::move(message));
}

ChatRequest RequestReader::finish(Names modelled, Names translated) {
  end_turn();
  for (const auto& [name, value] : body_.object()) {
    if (value.is_null() || is_one_of(name, {"model", "stream", "temperature", "top_p"}) ||
        is_one_of(name, modelled)) {
      continue;
    }
    request_.extra[name] = value;
    origin_.members.emplace_back(name);
    if (!is_one_of(name, translated) && !is_harmless_member(name)) note_essential(name);
  }
  origin_.effort = request_.reasoning_effort;
  set_origin(request_, std::move(origin_));
  return std::move(request_);
}

}  // namespace cochat::wire
