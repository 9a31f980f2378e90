#include "server/dialects/request_reader.hpp"

#include <cochat/error.hpp>

#include "server/dialects/wrapper.hpp"
#include "values/carried_item.hpp"
#include "values/member_merge.hpp"
#include "wire/turn/carried_turn.hpp"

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

void RequestReader::add_text(std::string_view text, json::object members) {
  std::string& content = turn().message.content;
  if (text.empty()) return;
  if (!content.empty() && origin_.format == responses_format) content += blank_line;
  turn().steps.push_back(
      {Step::text, std::move(members), content.size(), content.size() + text.size()});
  content += text;
}

void RequestReader::add_refusal(std::string_view text) { turn().message.refusal += text; }

void RequestReader::add_call(ToolCall call, json::object members) {
  std::vector<ToolCall>& calls = turn().message.tool_calls;
  turn().steps.push_back({Step::call, std::move(members), calls.size()});
  calls.push_back(std::move(call));
}

void RequestReader::add_reasoning(std::string_view text, const RequestField& token,
                                  const RequestField& item, bool is_replayable) {
  std::string& reasoning = turn().message.reasoning;
  if (!text.empty()) reasoning.append(reasoning.empty() ? "" : blank_line).append(text);
  if (const std::optional<json::value> contents = unwrap(token.get(), *memory_)) {
    take_wrapper(*contents);
  } else if (is_replayable) {
    add_item(item);
  }
}

void RequestReader::add_item(const RequestField& item) {
  turn().steps.push_back(
      {Step::entry, make_entry(origin_.format, "", 0, other_members(item.object(), {}))});
}

void RequestReader::take_wrapper(const json::value& contents) {
  const RequestField wrapper(&contents, "the wrapper of some reasoning");
  Turn& turn = *turn_;
  if (wrapper["member"]) turn.message.reasoning_member = wrapper["member"].text();
  if (wrapper["calls"]) values::merge_members(turn.call_extras, wrapper["calls"].object());
  if (!wrapper["extra"]) return;
  json::object extra = other_members(wrapper["extra"].object(), {entries_member});
  json::array others;
  wrapper["extra"][entries_member].each([&](const RequestField& detail) {
    if (!values::is_carried_item(*detail.get())) return others.push_back(*detail.get());
    turn.wrapped_format =
        detail["format"].text() == messages_format ? messages_format : responses_format;
    turn.steps.push_back({Step::entry, other_members(detail.object(), {})});
  });
  if (!others.empty()) extra[entries_member] = std::move(others);
  values::merge_members(turn.message.extra, extra);
}

/// No wrapper holds the entries of texts and calls. They are made anew from the caller's items,
/// which are in the provider's order.
json::array RequestReader::entries_of(Turn& turn) const {
  const std::string_view format =
      turn.wrapped_format.empty() ? origin_.format : turn.wrapped_format;
  const bool has_blocks = format == messages_format;
  // Those have lost the provider's ids, and a gap at the start says that the turn is not whole.
  std::size_t position = turn.wrapped_format.empty() ? 0 : 1;
  json::array entries;
  for (Step& step : turn.steps) {
    json::object& members = step.members;
    if (step.kind == Step::entry) {
      members["index"] = static_cast<std::int64_t>(position++);
      entries.push_back(std::move(members));
      continue;
    }
    if (format != origin_.format) members.clear();
    if (step.kind == Step::text) {
      members["type"] = has_blocks ? "text" : "message";
      set_range(members, step.begin, step.end);
    } else {
      members["type"] = has_blocks ? "tool_use" : "function_call";
      members[has_blocks ? "id" : "call_id"] = turn.message.tool_calls[step.begin].id;
    }
    entries.push_back(make_entry(format, "", position++, std::move(members)));
  }
  return entries;
}

void RequestReader::end_turn() {
  if (!turn_) return;
  Message& message = turn_->message;
  for (ToolCall& call : message.tool_calls) {
    json::value* extra = turn_->call_extras.if_contains(call.id);
    if (extra != nullptr && extra->is_object()) call.extra = std::move(extra->get_object());
  }
  const auto is_bare = [](const Step& step) {
    return step.members.size() == step.members.count("id");
  };
  if (!std::ranges::all_of(turn_->steps, is_bare)) {
    json::object entries;
    entries[entries_member] = entries_of(*turn_);
    values::merge_members(message.extra, entries);
  }
  request_.messages.push_back(std::move(message));
  turn_.reset();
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
