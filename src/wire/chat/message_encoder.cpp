#include <algorithm>
#include <cochat/json.hpp>

#include "values/content_part.hpp"
#include "values/members.hpp"
#include "values/roles.hpp"
#include "values/view.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/chat/members.hpp"
#include "wire/request/message_forms.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn.hpp"

namespace cochat {
namespace wire::chat {
namespace {

void append_text_part(std::string& out, std::string_view text) {
  JsonWriter part(out);
  part.add("type", "text");
  part.add("text", text);
  part.close();
}

void append_part(std::string& out, const ContentPart& part) {
  JsonWriter object(out, &part.attributes());
  if (part.kind() == ContentPart::Kind::text) {
    object.add("text", part.data());
  } else if (part.kind() != ContentPart::Kind::other) {
    const auto [type, name] = values::layout_of(part.kind());
    JsonWriter nested = object.open(type);
    nested.add_text(name, part.data());
    nested.close();
  }
  object.close();
}

void add_content(JsonWriter& object, const Message& message) {
  if (object.is_replaced("content")) return;
  const bool has_thinking = message.reasoning_member == thinking_part && !message.reasoning.empty();
  if (message.parts.empty() && !has_thinking) {
    const bool is_null = message.content.empty() && !message.tool_calls.empty();
    return is_null ? object.add("content", nullptr) : object.add("content", message.content);
  }
  JsonArrayWriter parts = object.open_array("content");
  if (has_thinking) {
    JsonWriter part = parts.open();
    part.add("type", thinking_part);
    part.add_array(thinking_part, std::span(&message.reasoning, 1), append_text_part);
    part.add_text("signature", text_of(member(message.extra, thinking_signature)));
    part.close();
  }
  if (!message.content.empty()) append_text_part(parts.next(), message.content);
  for (const ContentPart& part : message.parts) append_part(parts.next(), part);
  parts.close();
}

void append_message(std::string& out, const Message& message) {
  std::optional<json::object> extra;
  if (message.extra.contains(thinking_signature) || !message.turn.items.empty()) {
    extra.emplace(with_stored_turn(message.extra, message.turn)).erase(thinking_signature);
  }
  JsonWriter object(out, extra ? &*extra : &message.extra);
  object.add("role", message.role.name());
  add_content(object, message);
  object.add_text("name", message.name);
  object.add_text("tool_call_id", message.tool_call_id);
  add_tool_calls(object, message.tool_calls);
  object.add_text("refusal", message.refusal);
  if (!is_one_of(message.reasoning_member, {thinking_part, reasoning_details})) {
    object.add_text(message.reasoning_member, message.reasoning);
  }
  if (message.is_error) object.add("is_error", true);
  if (values::has_marks(message)) {
    JsonWriter marks = object.open("cochat");
    if (message.is_partial) marks.add("partial", true);
    if (message.is_summary) marks.add("summary", true);
    if (message.sent_bytes) marks.add("sent_bytes", static_cast<std::int64_t>(*message.sent_bytes));
    marks.close();
  }
  object.close();
}

bool came_as_chat(const Message& message) { return message.source.api() == dialect.api; }

/// Leaves in `message` the reasoning that the server is to get.
void choose_reasoning(Message& message, const RequestStyle& style) {
  const std::string_view name = reasoning_members[0];
  if (style.changes.reasoning == ReasoningDemand::none_at_all) {
    message.reasoning.clear();
    for (const std::string_view each : reasoning_members) message.extra.erase(each);
    for (const std::string_view each : {reasoning_details, {"thinking_blocks"}}) {
      message.extra.erase(each);
    }
  } else if (style.changes.reasoning == ReasoningDemand::every_turn &&
             message.role == Role::assistant) {
    message.reasoning_member = name;
    if (message.reasoning.empty()) message.extra.emplace(name, "");
  } else if (!(message.tool_calls.empty() && !came_as_chat(message)
                   ? style.sends_other_reasoning
                   : style.sends_reasoning_with_calls)) {
    message.reasoning.clear();
    values::erase_blank_reasoning(message.extra);
  }
  if (!message.reasoning.empty() && message.reasoning_member == name) {
    values::erase_blank_reasoning(message.extra);
  }
}

/// OpenAI takes only text in a tool message, and nothing between an answer's results. So their
/// images, sounds and files move to a user message after the last of them.
void move_tool_media(std::vector<Message>& messages) {
  const auto has_media = [&](const Message& each) {
    return each.role == Role::tool && !came_as_chat(each) &&
           std::ranges::any_of(each.parts, values::is_media);
  };
  if (std::ranges::none_of(messages, has_media)) return;
  std::vector<ContentPart> moved;
  const auto add_moved = [&] {
    if (!moved.empty()) messages.push_back(Message::user(std::exchange(moved, {})));
  };
  for (Message& message : std::exchange(messages, {})) {
    if (message.role != Role::tool) add_moved();
    if (has_media(message)) {
      moved.push_back(
          ContentPart::text("From the result of tool call " + message.tool_call_id + ":"));
      std::ranges::copy_if(message.parts, std::back_inserter(moved), values::is_media);
      std::erase_if(message.parts, values::is_media);
      if (message.content.empty() && message.parts.empty()) {
        message.content = "The result is attached to the next user message.";
      }
    }
    messages.push_back(std::move(message));
  }
  add_moved();
}

/// Gemini wants a signature on the first call of each step, and names a stand-in for the calls of
/// other models. Strict servers refuse the member.
void fit_signatures(Message& message, SignatureDemand demand) {
  constexpr std::string_view holder = "extra_content";
  if (demand == SignatureDemand::none_at_all) {
    message.extra.erase(holder);
    for (ToolCall& call : message.tool_calls) call.extra.erase(holder);
  } else if (demand == SignatureDemand::every_step && !message.tool_calls.empty()) {
    json::object& google = object_in(object_in(message.tool_calls.front().extra[holder])["google"]);
    set_default(google, "thought_signature", json::value(stand_in_signature));
  }
}

/// Those of `cached()`, and those that a caller wrote.
void remove_cache_marks(Message& message) {
  constexpr std::string_view mark = "cache_control";
  message.extra.erase(mark);
  for (ContentPart& part : message.parts) detail::PartAccess::attributes(part).erase(mark);
  for (ToolCall& call : message.tool_calls) call.extra.erase(mark);
}

}  // namespace

void fit_messages(std::vector<Message>& messages, const RequestStyle& style) {
  const auto is_translated_instruction = [](const Message& each) {
    return values::is_instruction(each) && each.source.api() && !came_as_chat(each);
  };
  if (style.changes.has_one_system_message ||
      std::ranges::any_of(messages, is_translated_instruction))
    keep_one_system_message(messages);
  fit_call_ids(messages, dialect.api, style, {.max_size = style.max_call_id_size});
  for (Message& message : messages) {
    choose_reasoning(message, style);
    if (style.changes.omits_cache_marks) remove_cache_marks(message);
    fit_signatures(message, style.changes.signatures);
  }
  move_tool_media(messages);
}

void append_messages(std::string& out, std::span<const Message> messages) {
  JsonArrayWriter list(out);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const detail::Source* source = unchanged_source(messages, i, dialect.api);
    source != nullptr ? list.add(source->json.front()) : append_message(list.next(), messages[i]);
  }
  list.close();
}

}  // namespace wire::chat

std::string to_json(const Message& message) {
  const detail::Source* source = wire::unchanged_source({&message, 1}, 0, Api::chat_completions);
  if (source != nullptr) return to_json(source->json.front());
  std::string out;
  wire::chat::append_message(out, message);
  return out;
}

}  // namespace cochat
