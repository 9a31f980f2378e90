#include "server/completion_encoder.hpp"

#include <cochat/json.hpp>
#include <utility>

namespace cochat::server {
namespace {

std::size_t weight_of(const ChoiceDelta& choice) {
  constexpr std::size_t tree_bytes_per_json_byte = 4;
  if (!choice.logprobs().empty() || !choice.extra().empty() || !choice.message_extra().empty()) {
    return tree_bytes_per_json_byte * to_json(ChatChunk(choice)).size();
  }
  std::size_t bytes = choice.content().size() + choice.reasoning().size() + choice.refusal().size();
  for (const ToolCallDelta& call : choice.tool_calls()) {
    bytes += call.id.size() + call.name.size() + call.arguments.size();
  }
  return bytes;
}

}  // namespace

std::size_t CompletionEncoder::add(ChatChunk& chunk) {
  for (ChoiceDelta& choice : chunk.edit_choices()) {
    if (normalizer_.clean(choice)) bytes_ += weight_of(choice);
  }
  answer_.add(chunk);
  return bytes_;
}

std::string CompletionEncoder::finish(std::string_view asked_model) {
  ChatChunk endings;
  endings.set_choices(normalizer_.take_endings());
  answer_.add(endings);
  ChatCompletion completion = std::move(answer_).completion();
  Identity identity =
      Identity::of(completion.id, completion.created, completion.model, asked_model);
  completion.id = std::move(identity.id);
  completion.created = identity.created;
  completion.model = std::move(identity.model);
  if (completion.choices.empty()) completion.choices.emplace_back();
  return to_json(completion);
}

}  // namespace cochat::server
