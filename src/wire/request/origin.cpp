#include "wire/request/origin.hpp"

#include <set>

#include "base/headers.hpp"
#include "base/json_access.hpp"
#include "values/content_part.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

const Origin* origin_of(const ChatRequest& request) noexcept {
  const auto& notes = request.spelling.notes;
  return notes && notes->origin ? &*notes->origin : nullptr;
}

/// The caller's own members say these things better.
void drop_what_extra_repeats(ChatRequest& request, const Origin& origin) {
  if (request.reasoning_effort == origin.effort) request.reasoning_effort.clear();
  std::set<std::string_view> names;
  for (const json::value& tool : items_of(member(request.extra, "tools"))) {
    names.insert(text_of(member(&tool, "name")));
  }
  std::erase_if(request.tools,
                [&](const ToolDefinition& tool) { return names.contains(tool.name); });
}

/// Whether the model must call a tool that the request does not offer.
bool demands_missing_tool(const ChatRequest& request) {
  const ToolChoice choice = request.tool_choice.value_or(ToolChoice());
  if (choice.mode == ToolChoice::required) return request.tools.empty();
  return choice.mode == ToolChoice::named &&
         std::ranges::count(request.tools, choice.name, &ToolDefinition::name) == 0;
}

/// `part` without the members that only the dialect it came in knows.
ContentPart plain_part(const ContentPart& part) {
  if (part.kind() == ContentPart::Kind::text) return ContentPart::text(std::string(part.data()));
  const auto [type, name] = values::layout_of(part.kind());
  json::object nested = part.attributes().at(type).as_object();
  const bool lacks_name = type == "file" && !part.data().empty() && !nested.contains("filename");
  if (part.attributes().size() == 2 && !lacks_name) return part;
  if (lacks_name) {  // OpenAI demands one.
    nested["filename"] = part.data().starts_with("data:text/") ? "document.txt" : "document.pdf";
  }
  nested[name] = part.data();
  return ContentPart(json::object{{"type", type}, {type, std::move(nested)}});
}

void make_plain(Message& message) {
  using enum ContentPart::Kind;
  message.extra.erase("cache_control");
  if (message.role != Role::assistant) message.extra.clear();
  // Few servers but OpenAI's know this role, and those take the other too.
  if (message.role == Role::developer) message.role = Role::system;
  std::erase_if(message.parts, [&](const ContentPart& part) {
    return part.kind() == other ||
           (message.role == Role::system && part.data().starts_with("x-anthropic-billing-header"));
  });
  // Many servers take only a string, above all for instructions and results.
  if (std::ranges::count(message.parts, text, &ContentPart::kind) == std::ssize(message.parts)) {
    for (const ContentPart& part : std::exchange(message.parts, {})) {
      message.content.append(message.content.empty() ? "" : blank_line).append(part.data());
    }
  }
  for (ContentPart& part : message.parts) part = plain_part(part);
}

}  // namespace

bool is_harmless_member(std::string_view name) noexcept {
  return is_one_of(name,
                   {"metadata", "client_metadata", "store", "include", "service_tier", "truncation",
                    "verbosity", "prompt_cache_key", "prompt_cache_retention", "cache_control",
                    "context_management", "user", "safety_identifier", "stream_options"});
}

void set_origin(ChatRequest& request, Origin origin) {
  using Notes = detail::Spelling::Notes;
  Notes notes = request.spelling.notes ? *request.spelling.notes : Notes();
  notes.origin = std::move(origin);
  request.spelling.notes = std::make_shared<const Notes>(std::move(notes));
}

void set_origin_header(ChatRequest& request, std::string_view name, std::string_view value) {
  Origin origin = request.spelling.notes->origin.value();
  set_header(origin.headers, name, value);
  set_origin(request, std::move(origin));
}

const Headers& origin_headers(const ChatRequest& request, std::string_view format) {
  static const Headers none;
  const Origin* origin = origin_of(request);
  return origin != nullptr && origin->format == format ? origin->headers : none;
}

Unsupported adopt(ChatRequest& request, std::string_view format, const RequestStyle& style) {
  for (Message& message : request.messages) drop_foreign_turn(message, api_named(format), style);
  const Origin* origin = origin_of(request);
  const Unsupported unsupported(format, style, origin != nullptr ? origin->format : "");
  if (origin == nullptr) return unsupported;
  if (unsupported.is_native()) {
    if (format != chat_format) drop_what_extra_repeats(request, *origin);
    return unsupported;
  }
  for (const std::string& name : origin->essentials) unsupported.refuse(name);
  for (const std::string& name : origin->members) request.extra.erase(name);
  if (!origin->essentials.empty() && demands_missing_tool(request)) {
    unsupported.refuse("tool_choice");
    request.tool_choice.reset();
  }
  if (request.tools.empty()) {  // OpenAI refuses these without tools.
    request.parallel_tool_calls.reset();
    if (request.tool_choice && request.tool_choice->mode <= ToolChoice::none) {
      request.tool_choice.reset();
    }
  }
  // The values' own form is that of chat completions, which every encoder reads.
  if (origin->format != chat_format) {
    std::ranges::for_each(request.messages, make_plain);
    std::erase_if(request.messages, [](const Message& message) {
      return message.role == Role::system && message.content.empty() && message.parts.empty();
    });
  }
  request.spelling.notes.reset();
  return unsupported;
}

}  // namespace cochat::wire
