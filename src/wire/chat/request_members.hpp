#pragma once

#include <cochat/request.hpp>
#include <string>
#include <string_view>

#include "wire/chat/reasoning.hpp"
#include "wire/chat/tool_call_encoder.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::chat {

inline constexpr std::string_view old_limit_name = "max_tokens";
inline constexpr std::string_view new_limit_name = "max_completion_tokens";

inline bool has_content(const Message& message) noexcept {
  return !message.content.empty() || !message.parts.empty();
}

// An `Object` is a `JsonWriter` or a `JsonBuilder`. A function that takes one by value closes it.

/// Adds all of a message but its role and content.
template <class Object>
void add_message_members(Object& object, const Message& message) {
  object.add_text("name", message.name);
  object.add_text("tool_call_id", message.tool_call_id);
  add_tool_calls(object, message.tool_calls);
  object.add_text("refusal", message.refusal);
  if (!is_one_of(message.reasoning_member, {thinking_part, reasoning_details})) {
    object.add_text(message.reasoning_member, message.reasoning);
  }
}

template <class Object>
void write_tool(Object object, const ToolDefinition& tool) {
  object.add("type", "function");
  Object function = object.open("function");
  function.add("name", tool.name);
  function.add_text("description", tool.description);
  function.add("parameters", tool.parameters);
  function.add("strict", tool.strict);
  function.close();
  object.close();
}

template <class Object>
void add_tool_choice(Object& body, const ToolChoice& choice) {
  if (choice.mode != ToolChoice::named)
    return body.add("tool_choice", tool_choice_modes.at(choice.mode));
  Object object = body.open("tool_choice");
  object.add("type", "function");
  Object function = object.open("function");
  function.add("name", choice.name);
  function.close();
  object.close();
}

template <class Object>
void write_response_format(Object object, const ResponseFormat& format) {
  object.add("type", response_format_types.at(format.type));
  if (format.type == ResponseFormat::json_schema) {
    Object schema = object.open("json_schema");
    schema.add("name", format.name);
    schema.add_text("description", format.description);
    schema.add("schema", format.schema);
    schema.add("strict", format.strict);
    schema.close();
  }
  object.close();
}

/// Adds all of a request but its model and messages.
template <class Object>
void add_settings(Object& body, const ChatRequest& request, std::string_view limit_name) {
  const auto is_due = [&](std::string_view name, bool is_set) {
    return is_set && !body.is_replaced(name);
  };
  body.add("temperature", request.temperature);
  body.add("top_p", request.top_p);
  body.add(limit_name, request.max_tokens);
  if (is_due("stop", !request.stop.empty())) {
    auto texts = body.open_array("stop");
    for (const std::string& text : request.stop) texts.add(text);
    texts.close();
  }
  body.add("seed", request.seed);
  body.add("n", request.n);
  body.add("presence_penalty", request.presence_penalty);
  body.add("frequency_penalty", request.frequency_penalty);
  if (is_due("logit_bias", !request.logit_bias.empty())) {
    Object biases = body.open("logit_bias");
    for (const auto& [token, bias] : request.logit_bias) biases.add(std::to_string(token), bias);
    biases.close();
  }
  body.add("logprobs", request.logprobs);
  body.add("top_logprobs", request.top_logprobs);
  if (is_due("tools", !request.tools.empty())) {
    auto tools = body.open_array("tools");
    for (const ToolDefinition& tool : request.tools) write_tool(tools.open(), tool);
    tools.close();
  }
  if (is_due("tool_choice", request.tool_choice.has_value()))
    add_tool_choice(body, *request.tool_choice);
  body.add("parallel_tool_calls", request.parallel_tool_calls);
  if (is_due("response_format", request.response_format.has_value())) {
    write_response_format(body.open("response_format"), *request.response_format);
  }
  body.add_text("reasoning_effort", request.reasoning_effort);
}

}  // namespace cochat::wire::chat
