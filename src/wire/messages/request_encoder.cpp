#include "base/json_access.hpp"
#include "values/roles.hpp"
#include "values/source.hpp"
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

void set_thinking(json::object& body, std::string_view effort, const RequestStyle& style) {
  if (effort.empty()) return;
  if (effort == "minimal") effort = "low";
  if (effort == "none") {
    body["thinking"] = json::object{{"type", "disabled"}};
  } else if (style.wants_thinking_budget()) {
    const auto last = std::prev(budget_steps.end());  // Also for any higher effort.
    const int budget =
        std::ranges::find(budget_steps.begin(), last, effort, &BudgetStep::effort)->tokens;
    body["thinking"] = json::object{{"type", "enabled"}, {"budget_tokens", budget}};
  } else {
    body["thinking"] = json::object{{"type", "adaptive"}, {"display", "summarized"}};
    body["output_config"] = json::object{{"effort", effort}};
  }
}

std::optional<std::int64_t> budget_in(const json::object& body) {
  return count_in({member(member(body, "thinking"), "budget_tokens")});
}

/// Thinking counts toward the limit, so a budget that would take most of it comes on top.
std::int64_t default_limit(const json::object& body, const RequestStyle& style) {
  const std::int64_t budget = budget_in(body).value_or(0);
  const std::int64_t limit =
      style.default_max_tokens + (2 * budget > style.default_max_tokens ? budget : 0);
  return std::min<std::int64_t>(limit, style.changes.most_tokens);
}

/// Shrinks a budget that cochat chose to leave room for the answer, or leaves it out where
/// Anthropic refuses any.
void fit_budget(json::object& body, std::span<const Message> messages, Dropped& dropped) {
  const std::optional<std::int64_t> budget = budget_in(body);
  if (!budget) return;
  const std::int64_t least = budget_steps.front().tokens;
  const std::int64_t limit = count_in({member(body, "max_tokens")}).value_or(0);
  const bool forces_tool =
      is_one_of(text_of(member(member(body, "tool_choice"), "type")), {"any", "tool"});
  if (limit <= least || forces_tool || continues_without_thinking(messages)) {
    body.erase("thinking");
    dropped.emplace_back("reasoning_effort");
  } else {
    body.at("thinking").at("budget_tokens") = std::min(*budget, std::max(least, limit * 3 / 4));
  }
}

/// Whether nothing of it would be sent but instructions.
bool is_instruction_or_blank(const Message& message) {
  const auto is_blank = [](const ContentPart& part) {
    return part.kind() == ContentPart::Kind::text && trimmed(part.data()).empty();
  };
  return values::is_instruction(message) ||
         (message.role != Role::tool && trimmed(message.content).empty() &&
          message.refusal.empty() && message.tool_calls.empty() && message.turn.items.empty() &&
          std::ranges::all_of(message.parts, is_blank));
}

/// A write costs more than plain input, so only what is likely to be read again is cached.
Caching caching_for(const ChatRequest& request, const RequestStyle& style) {
  if (style.changes.omits_cache_marks || style.drops("cache_control")) return Caching::none;
  if (style.caches_prompt) return Caching::all;
  const detail::Source* source = request.source.get();
  if (source == nullptr || !source->is_served) return Caching::none;
  const bool goes_on =
      !request.tools.empty() ||
      std::ranges::count(request.messages, Role(Role::assistant), &Message::role) > 0;
  return goes_on ? Caching::all : Caching::instructions;
}

const Names merged{"tools", "output_config"};

json::object encode_settings(ChatRequest& request, const RequestStyle& style) {
  json::object body;
  set_if(body, "model", request.model);
  set_if(body, "max_tokens", request.max_tokens);
  set_if(body, "temperature", request.temperature);
  set_if(body, "top_p", request.top_p);
  if (!request.stop.empty())
    body["stop_sequences"] = json::array(request.stop.begin(), request.stop.end());
  set_tools(body, request, style);
  set_thinking(body, request.reasoning_effort, style);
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
  // What a caller wrote in this dialect goes as it is.
  const ChatRequest* own =
      request.source.api() == dialect.api ? &request.source.get()->as_read : nullptr;
  const bool sets_thinking = !request.reasoning_effort.empty() &&
                             !request.extra.contains("thinking") &&
                             (own == nullptr || own->reasoning_effort != request.reasoning_effort);
  const Caching caching =
      operation == Operation::count ? Caching::none : caching_for(request, style);
  EncodedRequest encoded{"", {.host = style.host}};
  fit_call_ids(request.messages, dialect.api, style, {.is_unique = true, .is_clean = true});
  if ((own == nullptr || request.source.get()->tools != request.tools) &&
      !fit_strict_tools(request, !style.changes.omits_strict))
    encoded.dropped.emplace_back("tools.strict");
  if (own == nullptr) {
    if (std::ranges::all_of(request.messages,
                            is_instruction_or_blank)) {  // Anthropic demands a message.
      for (Message& message : request.messages) message.role = Role::user;
    }
    encoded.expected.binding = bind_thinking(request, style, encoded.dropped);
  }

  const auto encode = [&](ChatRequest& each) { return encode_settings(each, style); };
  BorrowedJson body = with_conversation(settings_to_send(request, dialect.api, encode),
                                        request.messages, style, encoded.dropped);
  add_defaults(body.members, dialect, style, merged);
  if (member(body.members, "max_tokens") == nullptr) {
    body.members["max_tokens"] = encoded.own_limit.emplace(default_limit(body.members, style));
  }
  const bool has_outgrown_limit = own != nullptr && request.max_tokens < own->max_tokens &&
                                  budget_in(body.members) >= request.max_tokens;
  if (sets_thinking || has_outgrown_limit)
    fit_budget(body.members, request.messages, encoded.dropped);
  if (own == nullptr) place_cache_marks(body, caching, encoded.dropped);
  body.members["stream"] = operation == Operation::stream;
  if (operation == Operation::count) {  // Anthropic refuses what concerns only the answer.
    body.members =
        other_members(body.members, {"max_tokens", "temperature", "top_p", "top_k",
                                     "stop_sequences", "metadata", "service_tier", "stream"});
  }
  if (style.is_on_vertex) {
    if (operation != Operation::count) body.members.erase("model");  // The path has it.
    set_default(body.members, "anthropic_version", "vertex-2023-10-16");
  }
  encoded.body = to_text(body);
  return encoded;
}

}  // namespace cochat::wire::messages
