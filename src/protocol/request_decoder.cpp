#include <charconv>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <limits>

#include "protocol/json_access.hpp"
#include "protocol/reasoning.hpp"
#include "protocol/utf8.hpp"

namespace cochat {
namespace protocol {
namespace {

/// A place in a request that knows its path, so that an error can name it. It may be absent.
class Field {
 public:
  Field(const json::value* value, std::string path) : value_(value), path_(std::move(path)) {}

  explicit operator bool() const { return value_ != nullptr; }
  const json::value& value() const { return *value_; }
  Field operator[](std::string_view name) const {
    return {member(object(), name), (path_.empty() ? "" : path_ + '.') + std::string(name)};
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    ErrorDetails details;
    details.param = path_;
    const std::string subject = path_.empty() ? "the JSON" : '"' + excerpt(path_) + '"';
    throw Error(ErrorKind::invalid_request, subject + " must be " + std::string(expected), details);
  }

  const json::object& object() const {
    if (value_ == nullptr || !value_->is_object()) refuse("an object");
    return value_->get_object();
  }
  std::vector<Field> items() const {
    std::vector<Field> all;
    if (value_ == nullptr) return all;
    if (!value_->is_array()) refuse("an array");
    for (const json::value& item : value_->get_array()) {
      all.emplace_back(&item, path_ + '[' + std::to_string(all.size()) + ']');
    }
    return all;
  }
  std::string text() const {
    if (value_ != nullptr && !value_->is_string()) refuse("a string");
    return std::string(text_of(value_));
  }
  std::optional<bool> flag() const {
    if (value_ == nullptr) return std::nullopt;
    if (!value_->is_bool()) refuse("true or false");
    return value_->get_bool();
  }
  std::optional<double> number() const {
    if (value_ != nullptr && !value_->is_number()) refuse("a number");
    return number_of(value_);
  }
  template <class Integer>
  std::optional<Integer> integer() const {
    if (value_ == nullptr) return std::nullopt;
    boost::system::error_code error;
    const auto whole = value_->to_number<Integer>(error);
    if (error)
      refuse("a whole number up to " + std::to_string(std::numeric_limits<Integer>::max()));
    return whole;
  }

 private:
  const json::value* value_;
  std::string path_;
};

/// Whether `value` is an object with no other members, so that modelling it loses nothing.
bool has_only(const json::value* value, Names names) {
  return value != nullptr && value->is_object() &&
         other_members(value->get_object(), names).empty();
}

ToolCall read_tool_call(const Field& field) {
  ToolCall call(field["id"].text(), "", "");
  call.extra = other_members(field.object(), {"id", "function"});
  if (field["type"].text() == "function") call.extra.erase("type");
  if (const Field function = field["function"]) {
    call.name = function["name"].text();
    const Field arguments = function["arguments"];
    const bool is_object = arguments && arguments.value().is_object();
    call.arguments = is_object ? to_json(arguments.value()) : arguments.text();
    keep_nested(call.extra, field.object(), "function", {"name", "arguments"});
  }
  return call;
}

Message read_message(const Field& field) {
  Message message(Role(field["role"].text()), "");
  if (message.role == Role::none) field["role"].refuse("a role, such as \"user\"");
  const Field content = field["content"];
  if (content && content.value().is_array()) {
    for (const Field& part : content.items()) {
      message.parts.emplace_back(json::object(part.object(), json::storage_ptr()));
    }
  } else if (content && !content.value().is_string()) {
    content.refuse("a string or an array of parts");
  } else {
    message.content = content.text();
  }
  message.name = field["name"].text();
  message.tool_call_id = field["tool_call_id"].text();
  message.refusal = field["refusal"].text();
  for (const Field& call : field["tool_calls"].items()) {
    message.tool_calls.push_back(read_tool_call(call));
  }
  Reasoning reasoning = find_reasoning(field.object());
  message.reasoning = std::move(reasoning.text);
  message.reasoning_member = reasoning.member;
  message.extra = other_members(
      field.object(), {"role", "content", "name", "tool_call_id", "refusal", "tool_calls"});
  if (!message.reasoning.empty() && reasoning.member != reasoning_details) {
    message.extra.erase(reasoning.member);
  }
  return message;
}

// Each of these returns false for a form that cochat does not model.

bool read_tools(const Field& field, ChatRequest& request) {
  std::vector<ToolDefinition> tools;
  for (const Field& item : field.items()) {
    if (item["type"].text() != "function" || !has_only(&item.value(), {"type", "function"})) {
      return false;
    }
    const Field function = item["function"];
    ToolDefinition& tool = tools.emplace_back();
    tool.name = function["name"].text();
    if (!has_only(&function.value(), {"name", "description", "parameters", "strict"})) return false;
    tool.description = function["description"].text();
    if (const Field schema = function["parameters"]) {
      tool.parameters.emplace(schema.object(), json::storage_ptr());
    }
    tool.strict = function["strict"].flag();
  }
  request.tools = std::move(tools);
  return true;
}

bool read_tool_choice(const Field& field, ChatRequest& request) {
  const std::string_view mode = text_of(&field.value());
  if (mode == "auto") request.tool_choice = ToolChoice::automatic;
  if (mode == "none") request.tool_choice = ToolChoice::none;
  if (mode == "required") request.tool_choice = ToolChoice::required;
  if (has_only(&field.value(), {"type", "function"}) && field["type"].text() == "function" &&
      has_only(member(field.object(), "function"), {"name"})) {
    request.tool_choice = ToolChoice::function(field["function"]["name"].text());
  }
  return request.tool_choice.has_value();
}

bool read_response_format(const Field& field, ChatRequest& request) {
  const std::string type = field["type"].text();
  if (has_only(&field.value(), {"type"})) {
    if (type == "text") request.response_format = ResponseFormat::text;
    if (type == "json_object") request.response_format = ResponseFormat::json_object;
  } else if (type == "json_schema" && has_only(&field.value(), {"type", "json_schema"})) {
    const Field spec = field["json_schema"];
    if (!spec["schema"] || !has_only(&spec.value(), {"name", "description", "schema", "strict"})) {
      return false;
    }
    ResponseFormat& format = request.response_format.emplace(ResponseFormat::json_schema);
    format.name = spec["name"].text();
    format.description = spec["description"].text();
    format.schema = spec["schema"].object();
    format.strict = spec["strict"].flag();
  }
  return request.response_format.has_value();
}

bool read_logit_bias(const Field& field, ChatRequest& request) {
  if (!field.value().is_object()) return false;  // llama.cpp also takes pairs, and texts as keys.
  std::map<int, double> biases;
  for (const auto& [name, bias] : field.object()) {
    int token = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), token);
    if (error != std::errc() || end != name.data() + name.size() || !bias.is_number()) return false;
    biases[token] = *number_of(&bias);
  }
  request.logit_bias = std::move(biases);
  return true;
}

bool read_stop(const Field& field, ChatRequest& request) {
  for (const Field& text : field.value().is_string() ? std::vector{field} : field.items()) {
    request.stop.push_back(text.text());
  }
  return true;
}

ChatRequest read_request(const Field& body) {
  ChatRequest request;
  request.model = body["model"].text();
  if (!body["messages"]) body["messages"].refuse("an array");
  for (const Field& item : body["messages"].items()) request.messages.push_back(read_message(item));
  request.temperature = body["temperature"].number();
  request.top_p = body["top_p"].number();
  request.max_tokens = body["max_completion_tokens"].integer<int>();
  if (!request.max_tokens) request.max_tokens = body["max_tokens"].integer<int>();
  request.seed = body["seed"].integer<std::int64_t>();
  request.n = body["n"].integer<int>();
  request.presence_penalty = body["presence_penalty"].number();
  request.frequency_penalty = body["frequency_penalty"].number();
  request.logprobs = body["logprobs"].flag();
  request.top_logprobs = body["top_logprobs"].integer<int>();
  request.parallel_tool_calls = body["parallel_tool_calls"].flag();
  request.reasoning_effort = body["reasoning_effort"].text();
  request.extra = other_members(
      body.object(),
      {"model", "messages", "temperature", "top_p", "max_completion_tokens", "max_tokens", "seed",
       "n", "presence_penalty", "frequency_penalty", "logprobs", "top_logprobs",
       "parallel_tool_calls", "reasoning_effort", "stream", "stream_options"});
  for (const auto& [name, read] : {std::pair{"tools", &read_tools},
                                   {"tool_choice", &read_tool_choice},
                                   {"response_format", &read_response_format},
                                   {"logit_bias", &read_logit_bias},
                                   {"stop", &read_stop}}) {
    const Field field = body[name];
    if (field && read(field, request)) request.extra.erase(name);
  }
  return request;
}

}  // namespace
}  // namespace protocol

ChatRequest request_from_json(const boost::json::value& json) {
  return protocol::read_request({&json, ""});
}

Message message_from_json(const boost::json::value& json) {
  return protocol::read_message({&json, ""});
}

}  // namespace cochat
