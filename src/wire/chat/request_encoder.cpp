#include "wire/chat/request_encoder.hpp"

#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "base/json_builder.hpp"
#include "base/json_writer.hpp"
#include "values/blank_reasoning.hpp"
#include "values/cache_mark.hpp"
#include "values/content_part.hpp"
#include "wire/chat/reasoning.hpp"
#include "wire/chat/request_members.hpp"
#include "wire/chat/spelling.hpp"
#include "wire/chat/tool_media.hpp"
#include "wire/turn/turn.hpp"

namespace cochat {
namespace wire::chat {
namespace {

template <class Object>
void write_text_part(Object part, std::string_view text) {
  part.add("type", "text");
  part.add("text", text);
  part.close();
}

template <class Object>
void write_thinking_part(Object part, std::string_view thinking, std::string_view signature) {
  part.add("type", thinking_part);
  auto texts = part.open_array(thinking_part);
  write_text_part(texts.open(), thinking);
  texts.close();
  part.add_text("signature", signature);
  part.close();
}

template <class Object>
void write_part(Object object, const ContentPart& part) {
  if (part.kind() == ContentPart::Kind::text) {
    object.add("text", part.data());
  } else if (part.kind() != ContentPart::Kind::other) {
    const auto [type, name] = values::layout_of(part.kind());
    Object nested = object.open(type);
    nested.add_text(name, part.data());
    nested.close();
  }
  object.close();
}

template <class Object>
void add_content(Object& object, const Message& message) {
  if (object.is_replaced("content")) return;
  const std::string_view thinking =
      message.reasoning_member == thinking_part ? std::string_view(message.reasoning) : "";
  if (message.parts.empty() && thinking.empty()) {
    const auto& notes = message.spelling.notes;
    if (message.content.empty() && notes && notes->lacks_content) return;
    const bool is_null = message.content.empty() && !message.tool_calls.empty();
    return is_null ? object.add("content", nullptr) : object.add("content", message.content);
  }
  auto parts = object.open_array("content");
  if (!thinking.empty()) {
    write_thinking_part(parts.open(), thinking, text_of(member(message.extra, thinking_signature)));
  }
  if (!message.content.empty()) write_text_part(parts.open(), message.content);
  for (const ContentPart& part : message.parts) write_part(parts.open(&part.attributes()), part);
  parts.close();
}

/// `open(extra)` starts the object.
template <class Open>
void write_message(const Open& open, const Message& message) {
  std::optional<json::object> unsigned_extra;
  if (message.extra.contains(thinking_signature) || !message.turn.items.empty()) {
    unsigned_extra.emplace(with_stored_turn(message.extra, message.turn)).erase(thinking_signature);
  }
  auto object = open(unsigned_extra ? &*unsigned_extra : &message.extra);
  object.add("role", message.role.name());
  add_content(object, message);
  add_message_members(object, message);
  object.close();
}

template <class Object>
void write_request(Object body, const ChatRequest& request, std::string_view limit_name) {
  body.add_text("model", request.model);
  if (!body.is_replaced("messages")) {
    auto messages = body.open_array("messages");
    const auto open = [&](const json::object* extra) { return messages.open(extra); };
    for (const Message& message : request.messages) write_message(open, message);
    messages.close();
  }
  add_settings(body, request, limit_name);
  body.close();
}

/// Enough room that a body with a large text or image does not move as it grows.
std::size_t estimated_size(const ChatRequest& request) {
  std::size_t size = 0;
  for (const Message& message : request.messages) {
    size += 32 + message.content.size();
    for (const ContentPart& part : message.parts) size += 64 + part.data().size();
  }
  return 256 + size + size / 8;
}

std::string encode_members(ChatRequest& request, std::string_view limit_name) {
  if (request.extra.contains(old_limit_name) || request.extra.contains(new_limit_name)) {
    request.max_tokens.reset();  // Servers refuse the two names together.
  }
  for (Message& message : request.messages) restore_spelling(message);
  std::string out;
  out.reserve(estimated_size(request));
  write_request(JsonWriter(out, &request.extra), request, limit_name);
  return out;
}

/// Adds to `request.extra` the members of `defaults` that the request does not set.
void add_defaults(ChatRequest& request, const json::object& defaults) {
  if (defaults.empty()) return;
  std::vector<Message> messages = std::exchange(request.messages, {});
  json::object set = request_members(request);
  request.messages = std::move(messages);
  if (set.contains(old_limit_name) || set.contains(new_limit_name)) {
    set[old_limit_name] = true;
    set[new_limit_name] = true;
  }
  for (const auto& [name, value] : defaults) {
    if (!set.contains(name)) request.extra[name] = value;
  }
}

/// Puts a token limit in `extra` under `name`, unless it has two that differ.
void rename_limit(json::object& extra, std::string_view name) {
  const std::string_view other = name == old_limit_name ? new_limit_name : old_limit_name;
  if (!extra.contains(other)) return;
  const json::value limit = extra.at(other);
  if (extra.emplace(name, limit).first->value() == limit) extra.erase(other);
}

/// Leaves in `message` the reasoning that the server is to get.
void choose_reasoning(Message& message, const RequestStyle& style) {
  const std::string_view name = reasoning_members[0];
  if (style.reasoning == ReasoningDemand::none_at_all) {
    message.reasoning.clear();
    for (const std::string_view each : reasoning_members) message.extra.erase(each);
    for (const std::string_view each : {reasoning_details, {"thinking_blocks"}}) {
      message.extra.erase(each);
    }
  } else if (style.reasoning == ReasoningDemand::every_turn && message.role == Role::assistant) {
    message.reasoning_member = name;
    if (message.reasoning.empty()) message.extra.emplace(name, "");
  } else if (!(message.tool_calls.empty() && !message.spelling.notes
                   ? style.sends_other_reasoning
                   : style.sends_reasoning_with_calls)) {
    message.reasoning.clear();
    values::erase_blank_reasoning(message.extra);
  }
  if (!message.reasoning.empty() && message.reasoning_member == name) {
    values::erase_blank_reasoning(message.extra);
  }
}

/// Sets the `stream_options` in `extra`, and returns whether the usual ones are due instead.
bool choose_stream_options(json::object& extra, const json::value* written, bool asks_for_usage) {
  json::value* options = extra.if_contains("stream_options");
  if (!asks_for_usage) return false;
  if (options != nullptr && options->is_object())
    options->get_object().emplace("include_usage", true);
  if (written != nullptr) extra["stream_options"] = *written;
  return options == nullptr && written == nullptr;
}

}  // namespace

std::size_t requested_choices(const ChatRequest& request, const json::object& extra_body) {
  const std::int64_t fallback = integer_of(member(extra_body, "n")).value_or(1);
  const std::int64_t own = request.n ? *request.n : fallback;
  return std::max<std::int64_t>(integer_of(member(request.extra, "n")).value_or(own), 1);
}

json::object request_members(const ChatRequest& request) {
  json::value members;
  write_request(JsonBuilder(members, &request.extra), request, old_limit_name);
  return std::move(members.get_object());
}

std::string encode_request(ChatRequest request, const RequestStyle& style, bool is_streamed) {
  json::object& extra = request.extra;
  const json::value* written_options =
      extra.contains("stream_options") ? nullptr : written_stream_options(request);
  for (Message& message : request.messages) choose_reasoning(message, style);
  move_tool_media(request.messages);
  restore_spelling(request);
  add_defaults(request, style.extra_body);
  if (!style.takes_cache_marks) values::remove_cache_marks(request);
  if (style.insists_on_token_limit_member) rename_limit(extra, style.token_limit_member);
  const bool has_options = is_streamed && style.takes_stream_options;
  const bool adds_options =
      has_options && choose_stream_options(extra, written_options, style.asks_for_usage);
  if (!has_options) extra.erase("stream_options");
  extra.erase("stream");

  std::string body = encode_members(request, style.token_limit_member);
  body.back() = ',';
  body += is_streamed ? R"("stream":true)" : R"("stream":false)";
  body += adds_options ? R"(,"stream_options":{"include_usage":true}})" : "}";
  return body;
}

}  // namespace wire::chat

std::string to_json(const ChatRequest& request) {
  ChatRequest written = request;
  wire::chat::restore_spelling(written);
  return wire::chat::encode_members(written, wire::chat::old_limit_name);
}

std::string to_json(const Message& message) {
  Message written = message;
  wire::chat::restore_spelling(written);
  if (message.is_error) written.extra["is_error"] = true;
  std::string out;
  wire::chat::write_message([&](const json::object* extra) { return JsonWriter(out, extra); },
                            written);
  return out;
}

}  // namespace cochat
