#include <cochat/error.hpp>
#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "base/text.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/chat/members.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/request_field.hpp"
#include "wire/request/settings.hpp"
#include "wire/turn/turn.hpp"

namespace cochat {
namespace wire::chat {
namespace {

/// Whether `value` is an object with no other members, so that modelling it loses nothing.
bool has_only(const json::value* value, Names names) {
  return value != nullptr && value->is_object() &&
         std::ranges::all_of(value->get_object(), [&](const json::key_value_pair& each) {
           return each.value().is_null() || is_one_of(each.key(), names);
         });
}

// Each `read_into()` returns false for a form that cochat does not model.

bool read_into(const json::value& value, std::string& text) {
  text = text_of(&value);
  return value.is_string();
}

bool read_into(const json::value& value, bool& flag) {
  flag = value == true;
  return value.is_bool();
}

template <class Number>
  requires std::is_arithmetic_v<Number>
bool read_into(const json::value& value, Number& number) {
  boost::system::error_code error;
  number = value.to_number<Number>(error);
  return !error;
}

bool read_into(const json::value& value, json::object& object) {
  if (value.is_object()) object = value.get_object();
  return value.is_object();
}

// llama.cpp also takes pairs, and texts as keys.
bool read_into(const json::value& value, std::map<int, double>& biases) {
  if (!value.is_object()) return false;
  for (const auto& [name, bias] : value.get_object()) {
    const std::optional<int> token = whole_number<int>(name);
    if (!token || !bias.is_number()) return false;
    biases[*token] = *number_of(&bias);
  }
  return true;
}

bool read_into(const json::value& value, ToolCall& call);
bool read_into(const json::value& value, ToolDefinition& tool);
bool read_into(const json::value& value, ToolChoice& choice);
bool read_into(const json::value& value, ResponseFormat& format);

template <class T>
bool read_into(const json::value& value, std::optional<T>& maybe) {
  T made{};
  const bool is_modelled = read_into(value, made);
  maybe = std::move(made);
  return is_modelled;
}

template <class T>
bool read_into(const json::value& value, std::vector<T>& items) {
  return value.is_array() && std::ranges::all_of(value.get_array(), [&](const json::value& item) {
           return read_into(item, items.emplace_back());
         });
}

/// Reads the member `name`, if there is one. If that fails, `target` is left empty.
template <class T>
bool read_member(const json::value* holder, std::string_view name, T& target) {
  const json::value* value = member(holder, name);
  if (value == nullptr || read_into(*value, target)) return true;
  target = T();
  return false;
}

bool read_into(const json::value& value, ToolCall& call) {
  const json::value* function = member(&value, "function");
  if (!value.is_object() || (function != nullptr && !function->is_object())) return false;
  call.extra = other_members(value.get_object(), {"id", "function"});
  if (text_of(member(&value, "type")) == "function") call.extra.erase("type");
  keep_nested(call.extra, value.get_object(), "function", {"name", "arguments"});
  const json::value* arguments = member(function, "arguments");
  const bool is_object = arguments != nullptr && arguments->is_object();
  if (is_object) call.arguments = to_json(*arguments);
  return read_member(&value, "id", call.id) && read_member(function, "name", call.name) &&
         (is_object || read_member(function, "arguments", call.arguments));
}

bool is_function(const json::value& value, Names names) {
  return has_only(&value, {"type", "function"}) && text_of(member(&value, "type")) == "function" &&
         has_only(member(&value, "function"), names);
}

bool read_into(const json::value& value, ToolDefinition& tool) {
  const json::value* function = member(&value, "function");
  return is_function(value, {"name", "description", "parameters", "strict"}) &&
         read_member(function, "name", tool.name) &&
         read_member(function, "description", tool.description) &&
         read_member(function, "parameters", tool.parameters) &&
         read_member(function, "strict", tool.strict);
}

bool read_into(const json::value& value, ToolChoice& choice) {
  const auto mode = std::ranges::find(tool_choice_modes, text_of(&value));
  choice.mode = static_cast<ToolChoice::Mode>(mode - tool_choice_modes.begin());
  return choice.mode != ToolChoice::named ||
         (is_function(value, {"name"}) &&
          read_member(member(&value, "function"), "name", choice.name));
}

bool read_into(const json::value& value, ResponseFormat& format) {
  const auto type = std::ranges::find(response_format_types, text_of(member(&value, "type")));
  if (type == response_format_types.end()) return false;
  format.type = static_cast<ResponseFormat::Type>(type - response_format_types.begin());
  if (format.type != ResponseFormat::json_schema) return has_only(&value, {"type"});
  const json::value* spec = member(&value, "json_schema");
  return has_only(&value, {"type", "json_schema"}) && member(spec, "schema") != nullptr &&
         has_only(spec, {"name", "description", "schema", "strict"}) &&
         read_member(spec, "name", format.name) &&
         read_member(spec, "description", format.description) &&
         read_member(spec, "schema", format.schema) && read_member(spec, "strict", format.strict);
}

/// Reads a member into `target`, or else keeps it in `extra`, for the server to judge.
template <class T>
void take_member(const json::value& holder, std::string_view name, T& target, json::object& extra) {
  if (!read_member(&holder, name, target)) extra[name] = *member(&holder, name);
}

void read_content(const json::value& wire, Message& message) {
  const json::value* content = member(&wire, "content");
  if (content == nullptr || !content->is_array() ||
      !std::ranges::all_of(content->get_array(), &json::value::is_object)) {
    return take_member(wire, "content", message.content, message.extra);
  }
  for (const json::value& part : content->get_array()) {
    message.parts.emplace_back(json::object(part.get_object(), json::storage_ptr()));
  }
}

void take_marks(Message& message) {
  const json::value* marks = member(message.extra, "cochat");
  if (!has_only(marks, {"partial", "summary", "sent_bytes"})) return;
  read_member(marks, "partial", message.is_partial);
  read_member(marks, "summary", message.is_summary);
  read_member(marks, "sent_bytes", message.sent_bytes);
  message.extra.erase("cochat");
}

/// `index` is its place in a request, if it is in one.
Message read_message(const json::value& wire, std::optional<std::size_t> index) {
  Message message(Role(text_of(member(&wire, "role"))), "");
  if (message.role == Role::none) {
    const std::string path = index ? "messages[" + std::to_string(*index) + ']' : "";
    if (!wire.is_object()) refuse_member(path, "an object");
    refuse_member(index ? path + ".role" : "role", "a role, such as \"user\"");
  }
  message.extra = other_members(
      wire.get_object(), {"role", "content", "name", "tool_call_id", "refusal", "tool_calls"});
  read_content(wire, message);
  take_member(wire, "name", message.name, message.extra);
  take_member(wire, "tool_call_id", message.tool_call_id, message.extra);
  take_member(wire, "refusal", message.refusal, message.extra);
  take_member(wire, "tool_calls", message.tool_calls, message.extra);
  Reasoning reasoning = find_reasoning(wire.get_object());
  message.reasoning = std::move(reasoning.text);
  message.reasoning_member = reasoning.member;
  if (!message.reasoning.empty() && reasoning.member != reasoning_details) {
    message.extra.erase(reasoning.member);
  }
  message.turn = take_stored_turn(message.extra);
  message.is_error = is_true(member(message.extra, "is_error"));
  if (message.is_error) message.extra.erase("is_error");
  take_marks(message);
  return message;
}

void read_settings(const json::value& body, ChatRequest& request) {
  const auto take = [&](std::string_view name, auto& target) {
    request.extra.erase(name);
    take_member(body, name, target, request.extra);
  };
  take("temperature", request.temperature);
  take("top_p", request.top_p);
  std::optional<int> old_limit;
  take(new_limit_name, request.max_tokens);
  take(old_limit_name, old_limit);
  if (!request.max_tokens) request.max_tokens = old_limit;
  if (const json::value* stop = member(&body, "stop"); stop != nullptr && stop->is_string()) {
    take("stop", request.stop.emplace_back());
  } else {
    take("stop", request.stop);
  }
  take("seed", request.seed);
  take("n", request.n);
  take("presence_penalty", request.presence_penalty);
  take("frequency_penalty", request.frequency_penalty);
  take("logit_bias", request.logit_bias);
  take("logprobs", request.logprobs);
  take("top_logprobs", request.top_logprobs);
  take("tools", request.tools);
  take("tool_choice", request.tool_choice);
  take("parallel_tool_calls", request.parallel_tool_calls);
  take("response_format", request.response_format);
  take("reasoning_effort", request.reasoning_effort);
}

}  // namespace

ChatRequest decode_request(json::value body, bool is_served) {
  if (!body.is_object()) refuse_member("", "an object");
  ChatRequest request;
  if (!read_member(&body, "model", request.model)) refuse_member("model", "a string");
  const json::value* messages = member(&body, "messages");
  if (messages == nullptr || !messages->is_array()) refuse_member("messages", "an array");
  std::vector<MessagePlace> places;
  request.messages.reserve(messages->get_array().size());
  for (const json::value& item : messages->get_array()) {
    request.messages.push_back(read_message(item, places.size()));
    places.push_back({"messages", places.size()});
  }
  request.extra =
      other_members(body.get_object(), {"model", "messages", "tools", "stream", "stream_options"});
  read_settings(body, request);
  keep_sources(request, std::move(body), dialect.api, is_served, "messages", places);
  return request;
}

}  // namespace wire::chat

ChatRequest request_from_json(const json::value& json) {
  return wire::chat::decode_request(json::value(json, json::storage_ptr()), false);
}

Message message_from_json(const json::value& json) {
  Message message = wire::chat::read_message(json, std::nullopt);
  for (const auto& [name, expected] : {std::pair{"content", "a string or an array of parts"},
                                       {"name", "a string"},
                                       {"tool_call_id", "a string"},
                                       {"refusal", "a string"},
                                       {"tool_calls", "an array of tool calls"}}) {
    if (message.extra.contains(name)) wire::refuse_member(name, expected);
  }
  return message;
}

}  // namespace cochat
