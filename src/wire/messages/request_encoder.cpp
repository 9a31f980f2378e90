#include "base/json_access.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/messages/request.hpp"
#include "wire/reply/usage_decoder.hpp"
#include "wire/request/passthrough.hpp"

namespace cochat::wire::messages {
namespace {

void set_tools(json::object& body, ChatRequest& request, const RequestStyle& style) {
  json::array tools;
  for (ToolDefinition& tool : request.tools) {
    json::object members{{"name", tool.name}};
    set_if(members, "description", tool.description);
    members["input_schema"] = take_schema(tool);
    // A `Tool` asks for it by OpenAI's rules, and checks its arguments itself.
    if (tool.strict == true && !fits_strict_mode(members.at("input_schema"))) tool.strict.reset();
    set_if(members, "strict", tool.strict);
    tools.push_back(std::move(members));
  }
  const bool has_tools =
      !tools.empty() || request.extra.contains("tools") || style.extra_body.contains("tools");
  if (!tools.empty()) body["tools"] = std::move(tools);

  const bool is_serial = has_tools && request.parallel_tool_calls == false;
  if (!request.tool_choice && !is_serial) return;
  const ToolChoice choice = request.tool_choice.value_or(ToolChoice());
  json::object& members = body["tool_choice"].emplace_object();
  members["type"] = tool_choice_types.at(choice.mode);
  if (choice.mode == ToolChoice::named) members["name"] = choice.name;
  if (is_serial && choice.mode != ToolChoice::none) members["disable_parallel_tool_use"] = true;
}

/// Whether `messages` end in the middle of a turn of calls that did not begin with thinking.
bool continues_without_thinking(std::span<const Message> messages) {
  bool is_in_turn = false;
  bool has_thought = false;
  bool follows_assistant = false;
  for (const Message& message : messages) {
    const bool is_assistant = message.role == Role::assistant;
    if (!is_assistant) {
      is_in_turn = message.role == Role::tool || (is_in_turn && !follows_assistant);
    } else if (!is_in_turn) {
      has_thought =
          (has_thought && follows_assistant) ||
          std::ranges::count(message.turn.items, TurnItem::Kind::reasoning, &TurnItem::kind) > 0;
    }
    follows_assistant = is_assistant;
  }
  return is_in_turn && !has_thought;
}

void set_thinking(json::object& body, std::string_view effort, const RequestStyle& style,
                  std::span<const Message> messages) {
  if (effort.empty()) return;
  if (effort == "minimal") effort = "low";
  if (effort == "none") {
    body["thinking"] = json::object{{"type", "disabled"}};
  } else if (!style.uses_thinking_budget) {
    body["thinking"] = json::object{{"type", "adaptive"}, {"display", "summarized"}};
    body["output_config"] = json::object{{"effort", effort}};
  } else if (!continues_without_thinking(messages)) {  // Anthropic refuses a budget then.
    const auto* last = std::prev(budget_steps.end());  // Also for any higher effort.
    const int budget =
        std::ranges::find(budget_steps.begin(), last, effort, &BudgetStep::effort)->tokens;
    body["thinking"] = json::object{{"type", "enabled"}, {"budget_tokens", budget}};
  }
}

const Names merged{"tools", "output_config"};

json::object encode_settings(ChatRequest& request, const RequestStyle& style,
                             std::span<const Message> messages) {
  json::object body;
  set_if(body, "model", request.model);
  set_if(body, "max_tokens", request.max_tokens);
  set_if(body, "temperature", request.temperature);
  set_if(body, "top_p", request.top_p);
  if (!request.stop.empty())
    body["stop_sequences"] = json::array(request.stop.begin(), request.stop.end());
  set_tools(body, request, style);
  set_thinking(body, request.reasoning_effort, style, messages);
  if (request.response_format && request.response_format->type == ResponseFormat::json_schema) {
    object_in(body["output_config"])["format"] = json::object{
        {"type", "json_schema"}, {"schema", std::move(request.response_format->schema)}};
  }
  add_extra(body, std::move(request.extra), merged);
  return body;
}

}  // namespace

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style,
                              Operation operation) {
  fit_call_ids(request.messages, dialect.api, style, std::string::npos, true);
  const auto encode = [&](ChatRequest& each) {
    return encode_settings(each, style, request.messages);
  };
  BorrowedJson body =
      with_conversation(settings_to_send(request, dialect.api, encode), request.messages, style);
  add_defaults(body.members, dialect, style, merged);
  const json::value* budget = member(member(body.members, "thinking"), "budget_tokens");
  set_default(body.members, "max_tokens",
              style.default_max_tokens + count_in({budget}).value_or(0));
  body.members["stream"] = operation == Operation::stream;
  if (operation == Operation::count) {  // Anthropic refuses what concerns only the answer.
    body.members =
        other_members(body.members, {"max_tokens", "temperature", "top_p", "top_k",
                                     "stop_sequences", "metadata", "service_tier", "stream"});
  }
  return {to_text(body), {.host = style.host}};
}

}  // namespace cochat::wire::messages
