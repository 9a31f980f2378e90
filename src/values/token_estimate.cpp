#include "values/token_estimate.hpp"

#include "base/json_access.hpp"

namespace cochat::values {
namespace {

constexpr std::size_t tokens_around_message = 4;
// The size of their data says little of these.
constexpr std::size_t tokens_per_image = 2'000;
constexpr std::size_t tokens_per_file = 10'000;

std::size_t size_as_text(const json::value& value);

/// It leaves out escapes, and so need not read the texts. Each observed call pays for this.
std::size_t size_as_text(const json::object& members) {
  std::size_t size = 1;
  for (const auto& [name, value] : members) size += name.size() + 4 + size_as_text(value);
  return std::max<std::size_t>(size, 2);
}

std::size_t size_as_text(const json::value& value) {
  if (value.is_object()) return size_as_text(value.get_object());
  if (value.is_string()) return value.get_string().size() + 2;
  std::size_t size = 1;
  for (const json::value& item : items_of(&value)) size += 1 + size_as_text(item);
  return value.is_array() ? std::max<std::size_t>(size, 2) : 4;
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

std::size_t said_bytes(std::string_view arguments, const json::object& extra) noexcept {
  return arguments.size() +
         (extra.empty() ? 0 : text_of(member(member(extra, "custom"), "input")).size());
}

std::size_t counted_bytes(const Message& message) {
  std::size_t bytes = tokens_around_message * bytes_per_token + message.content.size() +
                      message.reasoning.size() + message.refusal.size() + message.name.size() +
                      message.tool_call_id.size();
  for (const ContentPart& part : message.parts) bytes += counted_bytes(part);
  for (const ToolCall& call : message.tool_calls) {
    bytes += call.id.size() + call.name.size() + said_bytes(call.arguments, call.extra);
  }
  // The others are in the message already, or are signatures, which are no input.
  for (const TurnItem& item : message.turn.items) {
    if (item.kind == TurnItem::Kind::other) bytes += size_as_text(item.native);
  }
  return bytes;
}

}  // namespace

std::int64_t estimate_tokens_of(const Message& message) {
  return tokens_in(counted_bytes(message));
}

std::int64_t estimate_input_tokens(const ChatRequest& request) {
  std::size_t bytes = 0;
  for (const Message& message : request.messages) bytes += counted_bytes(message);
  for (const ToolDefinition& tool : request.tools) {
    bytes += tool.name.size() + tool.description.size();
    if (tool.parameters) bytes += size_as_text(*tool.parameters);
  }
  // What cochat does not model may be input too, as tools and documents are.
  for (const auto& [name, value] : request.extra) {
    if (value.is_array()) bytes += size_as_text(value);
  }
  if (request.response_format) bytes += size_as_text(request.response_format->schema);
  return tokens_in(bytes);
}

std::size_t output_bytes(const ChatChunk& chunk) noexcept {
  std::size_t bytes = 0;
  for (const ChoiceDelta& choice : chunk.choices()) {
    bytes += choice.content().size() + choice.reasoning().size() + choice.refusal().size();
    for (const ToolCallDelta& call : choice.tool_calls())
      bytes += said_bytes(call.arguments, call.extra);
  }
  return bytes;
}

void UsageEstimate::see(const ChatChunk& chunk) noexcept {
  unreported_bytes_ += output_bytes(chunk);
  has_ended_ = has_ended_ || chunk.finish_reason();
  if (const std::optional<Usage>& usage = chunk.usage(); usage && usage->completion_tokens > 0)
    unreported_bytes_ = 0;
}

Usage UsageEstimate::complete(const std::optional<Usage>& reported) const {
  if (reported && reported->prompt_tokens > 0 && has_ended_ && unreported_bytes_ == 0)
    return *reported;
  Usage usage = reported.value_or(Usage());
  usage.completion_tokens = usage.output_tokens().value_or(0) + tokens_in(unreported_bytes_);
  if (usage.prompt_tokens.value_or(0) == 0) usage.prompt_tokens = input_tokens_;
  usage.total_tokens = *usage.prompt_tokens + *usage.completion_tokens;
  usage.cost.reset();  // It covers only what was reported.
  usage.is_estimated = true;
  return usage;
}

}  // namespace cochat::values
