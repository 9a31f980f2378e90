#pragma once

#include <cochat/embeddings.hpp>
#include <cochat/request.hpp>
#include <cstddef>

#include "base/memory.hpp"

namespace cochat::values {

// About how many bytes each value holds.

inline std::size_t weight_of(const Turn& turn) noexcept {
  std::size_t bytes = 0;
  for (const TurnItem& item : turn.items)
    bytes += sizeof item + item.id.size() + item.name.size() + base::weight_of(item.native);
  return bytes;
}

inline std::size_t weight_of(const ChatRequest& request) noexcept {
  std::size_t bytes = base::weight_of(request.extra) + 48 * request.logit_bias.size();
  for (const Message& message : request.messages) {
    bytes += sizeof message + message.content.size() + message.reasoning.size() +
             message.refusal.size() + message.name.size() + message.tool_call_id.size() +
             weight_of(message.turn) + base::weight_of(message.extra);
    for (const ContentPart& part : message.parts)
      bytes += sizeof part + part.data().size() + base::weight_of(part.attributes());
    for (const ToolCall& call : message.tool_calls) {
      bytes += sizeof call + call.id.size() + call.name.size() + call.arguments.size() +
               base::weight_of(call.extra);
    }
  }
  for (const ToolDefinition& tool : request.tools) {
    bytes += sizeof tool + tool.name.size() + tool.description.size() +
             (tool.parameters ? base::weight_of(*tool.parameters) : 0);
  }
  for (const std::string& text : request.stop) bytes += sizeof(std::string) + text.size();
  return bytes + (request.response_format ? base::weight_of(request.response_format->schema) : 0);
}

inline std::size_t weight_of(const EmbedRequest& request) noexcept {
  std::size_t bytes = base::weight_of(request.extra);
  for (const std::string& text : request.texts) bytes += sizeof(std::string) + text.size();
  return bytes;
}

/// About how many bytes `count` embeddings hold.
inline std::size_t weight_of_vectors(std::size_t count, std::size_t dimensions) noexcept {
  return count * (2 * sizeof(std::vector<float>) + dimensions * sizeof(float));
}

}  // namespace cochat::values
