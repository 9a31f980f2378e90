#include "protocol/request_encoder.hpp"

#include <array>
#include <cochat/json.hpp>

#include "protocol/content_part.hpp"
#include "protocol/json_access.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/reasoning.hpp"
#include "protocol/reply_encoder.hpp"

namespace cochat {
namespace protocol {
namespace {

void append_text_part(std::string& out, std::string_view text) {
  out += R"({"type":"text","text":)";
  append_json_string(out, text);
  out += '}';
}

void append_part(std::string& out, const ContentPart& part) {
  JsonWriter object(out, &part.attributes());
  if (part.kind() == ContentPart::Kind::text) {
    object.add("text", part.data());
  } else if (part.kind() != ContentPart::Kind::other) {
    const auto [type, name] = layout_of(part.kind());
    JsonWriter nested = object.open(type);
    nested.add_text(name, part.data());
    nested.close();
  }
  object.close();
}

void append_content(std::string& out, const Message& message, std::string_view thinking) {
  if (message.parts.empty() && thinking.empty()) {
    if (message.content.empty() && !message.tool_calls.empty()) return append_json(out, nullptr);
    return append_json_string(out, message.content);
  }
  out += '[';
  if (!thinking.empty()) {
    out += R"({"type":"thinking","thinking":[)";
    append_text_part(out, thinking);
    out += "]},";
  }
  if (!message.content.empty()) {
    append_text_part(out, message.content);
    out += ',';
  }
  for (const ContentPart& part : message.parts) {
    append_part(out, part);
    out += ',';
  }
  out.back() = ']';
}

void append_message(std::string& out, const Message& message, const RequestStyle& style) {
  const bool sends_reasoning =
      message.tool_calls.empty() ? style.sends_other_reasoning : style.sends_reasoning_with_calls;
  const std::string_view reasoning = sends_reasoning ? std::string_view(message.reasoning) : "";
  const bool is_in_parts = message.reasoning_member == thinking_part;
  JsonWriter object(out, &message.extra);
  object.add("role", message.role.name());
  if (object.key("content")) append_content(out, message, is_in_parts ? reasoning : "");
  object.add_text("name", message.name);
  object.add_text("tool_call_id", message.tool_call_id);
  object.add_array("tool_calls", message.tool_calls, append_tool_call);
  object.add_text("refusal", message.refusal);
  if (!is_in_parts && message.reasoning_member != reasoning_details) {
    object.add_text(message.reasoning_member, reasoning);
  }
  object.close();
}

void append_tool(std::string& out, const ToolDefinition& tool) {
  JsonWriter object(out);
  object.add("type", "function");
  JsonWriter function = object.open("function");
  function.add("name", tool.name);
  function.add_text("description", tool.description);
  function.add("parameters", tool.parameters);
  function.add("strict", tool.strict);
  function.close();
  object.close();
}

void append_tool_choice(std::string& out, const ToolChoice& choice) {
  constexpr std::array modes{"auto", "none", "required"};
  if (choice.mode != ToolChoice::named) return append_json_string(out, modes.at(choice.mode));
  out += R"({"type":"function","function":{"name":)";
  append_json_string(out, choice.name);
  out += "}}";
}

void append_response_format(std::string& out, const ResponseFormat& format) {
  constexpr std::array types{"text", "json_object", "json_schema"};
  JsonWriter object(out);
  object.add("type", types.at(format.type));
  if (format.type == ResponseFormat::json_schema) {
    JsonWriter schema = object.open("json_schema");
    schema.add("name", format.name);
    schema.add_text("description", format.description);
    schema.add("schema", format.schema);
    schema.add("strict", format.strict);
    schema.close();
  }
  object.close();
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

std::string encode_members(const ChatRequest& request, const RequestStyle& style) {
  std::string out;
  out.reserve(estimated_size(request));
  JsonWriter body(out, &request.extra);
  body.add_text("model", request.model);
  if (body.key("messages")) {
    append_json_array(out, request.messages, [&](std::string& to, const Message& message) {
      append_message(to, message, style);
    });
  }
  body.add("temperature", request.temperature);
  body.add("top_p", request.top_p);
  body.add(style.token_limit_member, request.max_tokens);
  body.add_array("stop", request.stop, append_json_string);
  body.add("seed", request.seed);
  body.add("n", request.n);
  body.add("presence_penalty", request.presence_penalty);
  body.add("frequency_penalty", request.frequency_penalty);
  if (!request.logit_bias.empty() && body.key("logit_bias")) {
    JsonWriter biases(out);
    for (const auto& [token, bias] : request.logit_bias) biases.add(std::to_string(token), bias);
    biases.close();
  }
  body.add("logprobs", request.logprobs);
  body.add("top_logprobs", request.top_logprobs);
  body.add_array("tools", request.tools, append_tool);
  if (request.tool_choice && body.key("tool_choice")) append_tool_choice(out, *request.tool_choice);
  body.add("parallel_tool_calls", request.parallel_tool_calls);
  if (request.response_format && body.key("response_format")) {
    append_response_format(out, *request.response_format);
  }
  body.add_text("reasoning_effort", request.reasoning_effort);
  body.close();
  return out;
}

/// Adds to `request.extra` the members of `defaults` that the request does not set.
void add_defaults(ChatRequest& request, const json::object& defaults) {
  if (defaults.empty()) return;
  std::vector<Message> messages = std::exchange(request.messages, {});
  json::object set = parse_json(to_json(request)).as_object();
  request.messages = std::move(messages);
  if (set.contains("max_tokens")) set["max_completion_tokens"] = true;
  for (const auto& [name, value] : defaults) {
    if (!set.contains(name)) request.extra[name] = value;
  }
}

}  // namespace

std::size_t requested_choices(const ChatRequest& request, const json::object& extra_body) {
  const std::int64_t fallback = integer_of(member(extra_body, "n")).value_or(1);
  const std::int64_t own = request.n ? *request.n : fallback;
  return std::max<std::int64_t>(integer_of(member(request.extra, "n")).value_or(own), 1);
}

std::string encode_request(ChatRequest request, const RequestStyle& style, bool is_streamed) {
  add_defaults(request, style.extra_body);
  json::object& extra = request.extra;
  if (request.max_tokens &&
      (extra.contains("max_tokens") || extra.contains("max_completion_tokens"))) {
    request.max_tokens.reset();  // Servers refuse the two names together.
  }
  json::value* options = extra.if_contains("stream_options");
  const bool asks_for_usage = is_streamed && style.asks_for_usage;
  const bool adds_options = asks_for_usage && options == nullptr;
  if (options != nullptr && options->is_object() && asks_for_usage) {
    options->get_object().emplace("include_usage", true);
  }
  if (!is_streamed) extra.erase("stream_options");
  extra.erase("stream");

  std::string body = encode_members(request, style);
  body.back() = ',';
  body += is_streamed ? R"("stream":true)" : R"("stream":false)";
  body += adds_options ? R"(,"stream_options":{"include_usage":true}})" : "}";
  return body;
}

}  // namespace protocol

std::string to_json(const ChatRequest& request) { return protocol::encode_members(request, {}); }

std::string to_json(const Message& message) {
  std::string out;
  protocol::append_message(out, message, {});
  return out;
}

}  // namespace cochat
