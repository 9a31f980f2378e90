#include "policy/token_estimate.hpp"

#include "base/json_access.hpp"
#include "base/json_writer.hpp"

namespace cochat::policy {
namespace {

constexpr std::size_t tokens_around_message = 4;
// The size of their data says little of these.
constexpr std::size_t tokens_per_image = 2'000;
constexpr std::size_t tokens_per_file = 10'000;

template <class Json>
std::size_t size_as_text(const Json& value) {
  std::string text;
  append_json(text, value);
  return text.size();
}

std::size_t counted_bytes(const ContentPart& part) {
  switch (part.kind()) {
    case ContentPart::Kind::text:
      return part.data().size();
    case ContentPart::Kind::image:
      return tokens_per_image * bytes_per_token;
    case ContentPart::Kind::other:
      return size_as_text(part.attributes());
    default:
      return part.data().starts_with("data:text/") ? part.data().size()
                                                   : tokens_per_file * bytes_per_token;
  }
}

std::size_t counted_bytes(const Message& message) {
  std::size_t bytes = tokens_around_message * bytes_per_token + message.content.size() +
                      message.reasoning.size() + message.refusal.size() + message.name.size() +
                      message.tool_call_id.size();
  for (const ContentPart& part : message.parts) bytes += counted_bytes(part);
  for (const ToolCall& call : message.tool_calls) {
    bytes += call.id.size() + call.name.size() + call.arguments.size();
  }
  return bytes;
}

}  // namespace

std::int64_t estimate_input_tokens(const ChatRequest& request) {
  std::size_t bytes = 0;
  for (const Message& message : request.messages) bytes += counted_bytes(message);
  std::size_t of_tools = 0;
  for (const ToolDefinition& tool : request.tools) {
    of_tools += tool.name.size() + tool.description.size();
    if (tool.parameters) of_tools += size_as_text(*tool.parameters);
  }
  // Those that cochat does not model.
  const json::value* listed = member(request.extra, "tools");
  bytes += of_tools + (listed != nullptr ? size_as_text(*listed) : 0);
  if (request.response_format) bytes += size_as_text(request.response_format->schema);
  return tokens_in(bytes);
}

}  // namespace cochat::policy
