#include "base/json_access.hpp"
#include "values/source.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/settings.hpp"
#include "wire/responses/dialect.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::responses {
namespace {

void set_tools(json::object& body, ChatRequest& request) {
  json::array tools;
  for (ToolDefinition& tool : request.tools) {
    json::object function{{"type", "function"}, {"name", tool.name}};
    set_if(function, "description", tool.description);
    function["parameters"] = take_schema(tool);
    // Unlike in chat completions, the default is true, which makes every argument required.
    function["strict"] = tool.strict.value_or(false);
    tools.push_back(std::move(function));
  }
  if (!tools.empty()) body["tools"] = std::move(tools);
  set_if(body, "parallel_tool_calls", request.parallel_tool_calls);
  if (!request.tool_choice) return;
  if (request.tool_choice->mode == ToolChoice::named) {
    body["tool_choice"] = json::object{{"type", "function"}, {"name", request.tool_choice->name}};
  } else {
    body["tool_choice"] = tool_choice_modes.at(request.tool_choice->mode);
  }
}

json::object text_format(ResponseFormat format) {
  json::object members{{"type", response_format_types.at(format.type)}};
  if (format.type != ResponseFormat::json_schema) return members;
  members["name"] = format.name.empty() ? "response" : format.name;
  set_if(members, "description", format.description);
  members["schema"] = std::move(format.schema);
  set_if(members, "strict", format.strict);
  return members;
}

const Names merged{"tools", "include", "text", "reasoning"};

json::object encode_settings(ChatRequest& request, const RequestStyle& style) {
  json::object body;
  set_if(body, "model", request.model);
  set_if(body, "temperature", request.temperature);
  set_if(body, "top_p", request.top_p);
  if (const int limit = request.max_tokens.value_or(0); request.max_tokens) {
    body["max_output_tokens"] = limit > 0 ? std::max(limit, 16) : limit;  // OpenAI takes no less.
  }
  set_if(body, "top_logprobs", request.top_logprobs);
  set_tools(body, request);
  if (request.response_format) {
    body["text"].emplace_object()["format"] = text_format(std::move(*request.response_format));
  }
  json::array include;
  if (!request.reasoning_effort.empty()) {
    json::object& reasoning = body["reasoning"].emplace_object();
    reasoning["effort"] = request.reasoning_effort;
    const json::value* usual = member(style.extra_body, "reasoning");
    const bool has_summary =
        usual != nullptr && usual->is_object() && usual->get_object().contains("summary");
    if (!style.changes.omits_summary && !has_summary) reasoning["summary"] = "auto";
    include.emplace_back("reasoning.encrypted_content");
  }
  if (request.logprobs.value_or(request.top_logprobs > 0)) {
    include.emplace_back("message.output_text.logprobs");
  }
  if (!include.empty()) body["include"] = std::move(include);
  add_extra(body, std::move(request.extra), merged);
  return body;
}

/// Takes the system messages that are only text out of `messages`.
std::string take_instructions(std::vector<Message>& messages) {
  std::string instructions;
  std::erase_if(messages, [&](const Message& message) {
    const auto texts =
        std::ranges::count(message.parts, ContentPart::Kind::text, &ContentPart::kind);
    if (message.role != Role::system || texts != std::ssize(message.parts)) return false;
    add_paragraph(instructions, message.content);
    for (const ContentPart& part : message.parts) add_paragraph(instructions, part.data());
    return true;
  });
  return instructions;
}

}  // namespace

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style,
                              Operation operation) {
  fit_call_ids(request.messages, dialect.api, style, {.max_size = 64, .is_unique = true});
  json::object settings = settings_to_send(
      request, dialect.api, [&](ChatRequest& each) { return encode_settings(each, style); });
  if (style.changes.uses_instructions) {
    const std::string own(text_of(member(settings, "instructions")));
    const std::string moved = take_instructions(request.messages);
    if (!moved.empty())
      settings["instructions"] = own.empty() ? moved : own + std::string(blank_line) + moved;
  }
  BorrowedJson body = with_input(std::move(settings), request.messages);
  add_defaults(body.members, dialect, style, merged);
  set_default(body.members, "store", false);
  body.members["stream"] = operation == Operation::stream;
  const json::value* format = member(member(body.members, "text"), "format");
  return {to_text(body),
          {.host = style.host,
           .max_tokens = integer_of(member(body.members, "max_output_tokens")),
           .is_json = text_of(member(format, "type")).starts_with("json")}};
}

}  // namespace cochat::wire::responses
