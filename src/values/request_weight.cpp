#include "values/request_weight.hpp"

#include "values/source.hpp"

namespace cochat::values {
namespace {

/// Without the data of its parts, which copies share.
std::size_t weight_of(const Message& message) noexcept {
  std::size_t bytes = sizeof message + message.content.size() + message.reasoning.size() +
                      message.refusal.size() + message.name.size() + message.tool_call_id.size() +
                      values::weight_of(message.turn) + base::weight_of(message.extra);
  for (const ContentPart& part : message.parts)
    bytes += sizeof part + base::weight_of(part.attributes());
  for (const ToolCall& call : message.tool_calls) {
    bytes += sizeof call + call.id.size() + call.name.size() + call.arguments.size() +
             base::weight_of(call.extra);
  }
  return bytes;
}

std::size_t weight_of(const std::vector<ToolDefinition>& tools, bool with_schemas) noexcept {
  std::size_t bytes = 0;
  for (const ToolDefinition& tool : tools) {
    bytes += sizeof tool + tool.name.size() + tool.description.size() +
             (tool.parameters && with_schemas ? base::weight_of(*tool.parameters) : 0);
  }
  return bytes;
}

std::size_t weight_of_settings(const ChatRequest& request) noexcept {
  std::size_t bytes = base::weight_of(request.extra) + 48 * request.logit_bias.size() +
                      weight_of(request.tools, true);
  for (const std::string& text : request.stop) bytes += sizeof(std::string) + text.size();
  return bytes + (request.response_format ? base::weight_of(request.response_format->schema) : 0);
}

}  // namespace

std::size_t weight_of(const detail::Source& source) noexcept {
  std::size_t bytes =
      sizeof source + weight_of_settings(source.as_read) + weight_of(source.tools, !source.arena);
  for (const Message& message : source.as_read.messages) bytes += weight_of(message);
  for (const boost::json::value& item : source.json)
    bytes += source.arena ? sizeof item : base::weight_of(item);
  return bytes;
}

std::size_t weight_of(const Turn& turn) noexcept {
  std::size_t bytes = 0;
  for (const TurnItem& item : turn.items)
    bytes += sizeof item + item.id.size() + item.name.size() + item.binding.size() +
             base::weight_of(item.native);
  return bytes;
}

std::size_t weight_of(const ChatRequest& request) noexcept {
  std::size_t bytes = weight_of_settings(request);
  const detail::Source* last = nullptr;
  const auto add = [&](const detail::Source* source) {
    if (source == nullptr || source == last) return;
    if (source->arena && (last == nullptr || last->arena != source->arena))
      bytes += source->arena->size();
    bytes += source->bytes;
    last = source;
  };
  add(request.source.get());
  for (const Message& message : request.messages) {
    bytes += weight_of(message);
    for (const ContentPart& part : message.parts) bytes += part.data().size();
    add(message.source.get());
  }
  return bytes;
}

std::size_t weight_of(const EmbedRequest& request) noexcept {
  std::size_t bytes = base::weight_of(request.extra);
  for (const std::string& text : request.texts) bytes += sizeof(std::string) + text.size();
  return bytes;
}

}  // namespace cochat::values
