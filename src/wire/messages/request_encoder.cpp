#include "base/json_access.hpp"
#include "wire/messages/conversation.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/messages/strict_schema.hpp"
#include "wire/messages/words.hpp"
#include "wire/request/origin.hpp"
#include "wire/turn/turn.hpp"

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

/// Returns the budget that it sets, or 0.
int set_thinking(json::object& body, std::string_view effort, const RequestStyle& style,
                 const Conversation& conversation) {
  if (effort.empty()) return 0;
  if (effort == "minimal") effort = "low";
  if (effort == "none") {
    body["thinking"] = json::object{{"type", "disabled"}};
  } else if (!style.uses_thinking_budget) {
    body["thinking"] = json::object{{"type", "adaptive"}, {"display", "summarized"}};
    body["output_config"] = json::object{{"effort", effort}};
  } else if (!conversation.continues_without_thinking) {  // Anthropic refuses a budget then.
    const auto* last = std::prev(budget_steps.end());     // Also for any higher effort.
    const int budget =
        std::ranges::find(budget_steps.begin(), last, effort, &BudgetStep::effort)->tokens;
    body["thinking"] = json::object{{"type", "enabled"}, {"budget_tokens", budget}};
    return budget;
  }
  return 0;
}

/// All but the messages.
json::object members_of(ChatRequest& request, const RequestStyle& style,
                        const Unsupported& unsupported, Conversation& conversation) {
  json::object body;
  set_if(body, "model", request.model);
  if (!conversation.system.empty()) body["system"] = std::move(conversation.system);
  set_if(body, "max_tokens", request.max_tokens);
  set_if(body, "temperature", request.temperature);
  set_if(body, "top_p", request.top_p);
  if (!request.stop.empty())
    body["stop_sequences"] = json::array(request.stop.begin(), request.stop.end());
  set_tools(body, request, style);
  const int budget = set_thinking(body, request.reasoning_effort, style, conversation);
  if (request.response_format && request.response_format->type == ResponseFormat::json_schema) {
    json::value& config = body["output_config"];
    (config.is_object() ? config.get_object() : config.emplace_object())["format"] = json::object{
        {"type", "json_schema"}, {"schema", std::move(request.response_format->schema)}};
  }
  add_extras(body, request.extra, style, unsupported, {"tools", "output_config"});
  body.emplace("max_tokens", std::int64_t{style.default_max_tokens} + budget);
  return body;
}

/// It points into `request`.
BorrowedJson body_of(ChatRequest& request, const RequestStyle& style) {
  const Unsupported unsupported = adopt(request, messages_format, style);
  unsupported.check(request);
  unsupported.refuse("logprobs", request.logprobs == true);
  unsupported.refuse("top_logprobs", request.top_logprobs > 0);
  unsupported.refuse("json_object", request.response_format && request.response_format->type ==
                                                                   ResponseFormat::json_object);

  Conversation conversation = encode_conversation(request.messages, style, unsupported);
  return {members_of(request, style, unsupported, conversation), "messages",
          std::move(conversation.messages)};
}

}  // namespace

EncodedRequest encode_request(ChatRequest request, const RequestStyle& style, Operation operation) {
  BorrowedJson body = body_of(request, style);
  body.members["stream"] = operation == Operation::stream;
  if (operation == Operation::count) {  // Anthropic refuses what concerns only the answer.
    body.members =
        other_members(body.members, {"max_tokens", "temperature", "top_p", "top_k",
                                     "stop_sequences", "metadata", "service_tier", "stream"});
  }
  return {to_text(body), {.host = style.host}};
}

}  // namespace cochat::wire::messages
