#include <algorithm>
#include <cochat/json.hpp>

#include "wire/chat/dialect.hpp"
#include "wire/chat/members.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/settings.hpp"

namespace cochat {
namespace wire::chat {
namespace {

void remove_cache_marks(json::object& body) {
  body.erase("cache_control");
  if (json::value* tools = body.if_contains("tools"); tools != nullptr && tools->is_array()) {
    for (json::value& tool : tools->get_array()) {
      if (tool.is_object()) tool.get_object().erase("cache_control");
    }
  }
}

/// {"type": type, type: {"name": name}}, and the inner object.
json::object& set_named(json::value& value, std::string_view type, std::string_view name) {
  json::object& outer = value.emplace_object();
  outer["type"] = type;
  json::object& inner = outer[type].emplace_object();
  inner["name"] = name;
  return inner;
}

void set_tools(json::object& body, ChatRequest& request) {
  for (ToolDefinition& tool : request.tools) {
    json::object& function =
        set_named(array_in(body["tools"]).emplace_back(nullptr), "function", tool.name);
    set_if(function, "description", tool.description);
    if (tool.parameters) function["parameters"] = std::move(*tool.parameters);
    set_if(function, "strict", tool.strict);
  }
  if (const auto& choice = request.tool_choice; choice && choice->mode == ToolChoice::named) {
    set_named(body["tool_choice"], "function", choice->name);
  } else if (choice) {
    body["tool_choice"] = tool_choice_modes.at(choice->mode);
  }
  set_if(body, "parallel_tool_calls", request.parallel_tool_calls);
}

void set_response_format(json::value& value, ResponseFormat& format) {
  value = json::object{{"type", response_format_types.at(format.type)}};
  if (format.type != ResponseFormat::json_schema) return;
  json::object& schema = set_named(value, "json_schema", format.name);
  set_if(schema, "description", format.description);
  schema["schema"] = std::move(format.schema);
  set_if(schema, "strict", format.strict);
}

bool has_limit(const json::object& members) {
  return member(members, old_limit_name) != nullptr || member(members, new_limit_name) != nullptr;
}

json::object encode_settings(ChatRequest& request, std::string_view limit_name) {
  json::object body;
  set_if(body, "model", request.model);
  set_if(body, "temperature", request.temperature);
  set_if(body, "top_p", request.top_p);
  // Servers refuse the two names together.
  if (!has_limit(request.extra)) set_if(body, limit_name, request.max_tokens);
  if (!request.stop.empty()) body["stop"] = json::array(request.stop.begin(), request.stop.end());
  set_if(body, "seed", request.seed);
  set_if(body, "n", request.n);
  set_if(body, "presence_penalty", request.presence_penalty);
  set_if(body, "frequency_penalty", request.frequency_penalty);
  for (const auto& [token, bias] : request.logit_bias) {
    object_in(body["logit_bias"])[std::to_string(token)] = bias;
  }
  set_if(body, "logprobs", request.logprobs);
  set_if(body, "top_logprobs", request.top_logprobs);
  set_tools(body, request);
  if (request.response_format)
    set_response_format(body["response_format"], *request.response_format);
  set_if(body, "reasoning_effort", request.reasoning_effort);
  add_extra(body, std::move(request.extra), {"tools"});
  return body;
}

/// A token limit that was read keeps its name. Once it is changed, it has only one.
json::object settings_of(ChatRequest& request, std::string_view limit_name) {
  const detail::Source* source =
      request.source.api() == dialect.api ? request.source.get() : nullptr;
  const bool has_new_limit = source != nullptr &&
                             request.max_tokens != source->as_read.max_tokens &&
                             !has_limit(request.extra);
  for (const std::string_view name : {old_limit_name, new_limit_name}) {
    if (source != nullptr && member(source->body(), name) != nullptr) limit_name = name;
  }
  json::object body = settings_to_send(
      request, dialect.api, [&](ChatRequest& each) { return encode_settings(each, limit_name); });
  if (has_new_limit && limit_name == new_limit_name) body.erase(old_limit_name);
  return body;
}

/// Puts the token limit under `name`, unless the body has two that differ.
void rename_limit(json::object& body, std::string_view name) {
  const std::string_view other = name == old_limit_name ? new_limit_name : old_limit_name;
  if (member(body, other) == nullptr) return;
  const json::value limit = body.at(other);
  set_default(body, name, limit);
  if (body.at(name) == limit) body.erase(other);
}

/// The text of a body, without its closing brace.
std::string open_body(const json::object& settings, std::span<const Message> messages) {
  std::size_t size = weight_of(settings);  // Enough that a large body does not move as it grows.
  for (const Message& message : messages) {
    size += 32 + message.content.size();
    for (const ContentPart& part : message.parts) size += 64 + part.data().size();
    for (const ToolCall& call : message.tool_calls) size += 96 + call.arguments.size();
  }
  std::string out;
  out.reserve(256 + size + size / 8);
  JsonWriter body(out);
  if (const json::value* model = settings.if_contains("model")) body.add("model", *model);
  if (!settings.contains("messages") && body.key("messages")) append_messages(out, messages);
  for (const auto& [name, value] : settings) {
    if (name != "model") body.add(name, value);
  }
  return out;
}

json::object stored_settings(ChatRequest& request) {
  const bool has_own_options = request.extra.contains("stream_options");
  json::object settings = settings_of(request, old_limit_name);
  if (!has_own_options) settings.stable_erase("stream_options");  // They belong to a call.
  return settings;
}

}  // namespace

json::object request_members(const ChatRequest& request) {
  ChatRequest copy = request;
  json::object members(stored_settings(copy), json::storage_ptr());
  std::string messages;
  append_messages(messages, request.messages);
  members.emplace("messages", parse_json(messages));
  return members;
}

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style,
                              Operation operation) {
  fit_messages(request.messages, style);

  const bool has_own_options = request.extra.contains("stream_options");
  const bool is_served = request.source.api() && request.source.get()->is_served;
  const std::string_view adapted_name = style.changes.token_limit_member;
  const std::string_view limit_name =
      adapted_name.empty() ? style.token_limit_member : adapted_name;
  json::object body = settings_of(request, limit_name);
  const bool has_written_options = !has_own_options && member(body, "stream_options") != nullptr;
  if (has_written_options && !style.asks_for_usage) body.erase("stream_options");
  const bool sets_limit = has_limit(body);
  for (const auto& [name, value] : style.extra_body) {
    if (!sets_limit || !is_one_of(name, {old_limit_name, new_limit_name}))
      set_default(body, name, value);
  }
  if (style.changes.omits_cache_marks) remove_cache_marks(body);
  if (style.insists_on_token_limit_member || !adapted_name.empty()) rename_limit(body, limit_name);
  body.erase("stream");

  const bool has_options = operation == Operation::stream && !style.changes.omits_stream_options;
  if (!has_options || member(body, "stream_options") == nullptr) body.erase("stream_options");
  const bool adds_usage = has_options && style.asks_for_usage && !has_written_options;
  json::value* options = body.if_contains("stream_options");
  if (options != nullptr && options->is_object()) {
    json::object& members = options->get_object();
    if (adds_usage) members.emplace("include_usage", true);
    // A server's caller may decline its own copy of the usage, but not the server's.
    if (is_served && style.asks_for_usage) {
      if (style.changes.omits_other_stream_options) members.clear();
      members["include_usage"] = true;
    }
  }
  std::string text = open_body(body, request.messages);
  text += operation == Operation::stream ? R"(,"stream":true)" : R"(,"stream":false)";
  text += adds_usage && options == nullptr ? R"(,"stream_options":{"include_usage":true}})" : "}";
  const std::int64_t choices = integer_of(member(body, "n")).value_or(1);
  return {std::move(text),
          {.choices = static_cast<std::size_t>(std::max<std::int64_t>(choices, 1))}};
}

}  // namespace wire::chat

std::string to_json(const ChatRequest& request) {
  ChatRequest copy = request;
  return wire::chat::open_body(wire::chat::stored_settings(copy), request.messages) + '}';
}

}  // namespace cochat
