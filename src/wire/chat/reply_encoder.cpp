#include <cochat/json.hpp>

#include "base/json_access.hpp"
#include "base/json_writer.hpp"
#include "values/chunk_access.hpp"
#include "values/members.hpp"
#include "wire/chat/members.hpp"
#include "wire/reply/logprobs.hpp"
#include "wire/turn/turn.hpp"

namespace cochat {
namespace wire::chat {
namespace {

void add_choice_end(JsonWriter& choice, const Logprobs& logprobs, const FinishReason& reason) {
  if (!logprobs.empty()) {
    JsonWriter object = choice.open("logprobs", &logprobs.extra);
    object.add_array("content", logprobs.content, append_logprob);
    object.add_array("refusal", logprobs.refusal, append_logprob);
    object.close();
  }
  if (reason == FinishReason::none) {
    choice.add("finish_reason", nullptr);
  } else {
    choice.add("finish_reason", reason.name());
  }
  choice.close();
}

/// Nearly all of a relay's chunks are such.
void append_text_delta(std::string& out, const ChoiceDelta& choice) {
  const bool is_content = !choice.content().empty();
  append_all(out, {R"({"index":)", std::to_string(choice.index()),
                   is_content ? R"(,"delta":{"content":)" : R"(,"delta":{"reasoning_content":)"});
  append_json_string(out, is_content ? choice.content() : choice.reasoning());
  out += R"(},"finish_reason":null})";
}

void append_call_delta(std::string& out, const ToolCallDelta& call) {
  JsonWriter object(out, &call.extra);
  object.add("index", call.index);
  object.add_text("id", call.id);
  if (!call.id.empty()) object.add("type", "function");
  if (!call.name.empty() || !call.arguments.empty() || !call.extra.contains("custom")) {
    JsonWriter function = object.open("function");
    function.add_text("name", call.name);
    function.add("arguments", call.arguments);
    function.close();
  }
  object.close();
}

void append_choice(std::string& out, const Choice& choice) {
  const Message& said = choice.message;
  JsonWriter object(out, &choice.extra);
  object.add("index", choice.index);
  const json::object members = with_stored_turn(said.extra, said.turn);
  JsonWriter message = object.open("message", &members);
  message.add("role", said.role.name());
  if (said.content.empty() && (!said.tool_calls.empty() || !said.refusal.empty())) {
    message.add("content", nullptr);
  } else {
    message.add("content", said.content);
  }
  message.add_text("reasoning_content", said.reasoning);
  message.add_text("refusal", said.refusal);
  add_tool_calls(message, said.tool_calls);
  message.close();
  add_choice_end(object, choice.logprobs, choice.finish_reason);
}

/// What a chunk and a completion have in common.
struct ReplyEnvelope {
  std::string_view object;
  std::string_view id;
  std::string_view model;
  std::int64_t created;
  const std::optional<Usage>* usage;
  const json::object* extra;
};

template <class Choices, class AppendChoice>
std::string encode_reply(const ReplyEnvelope& reply, const Choices& choices, AppendChoice append) {
  std::string out;
  JsonWriter object(out, reply.extra);
  object.add_text("id", reply.id);
  object.add("object", reply.object);
  if (reply.created != 0) object.add("created", reply.created);
  object.add_text("model", reply.model);
  if (object.key("choices")) append_json_array(out, choices, append);
  if (*reply.usage && object.key("usage")) append_usage(out, **reply.usage);
  object.close();
  return out;
}

}  // namespace

void add_tool_calls(JsonWriter& message, std::span<const ToolCall> calls) {
  message.add_array("tool_calls", calls, [](std::string& out, const ToolCall& call) {
    JsonWriter object(out, &call.extra);
    object.add("id", call.id);
    object.add("type", "function");
    if (!call.name.empty() || !call.arguments.empty() || !call.extra.contains("type")) {
      JsonWriter function = object.open("function");
      function.add("name", call.name);
      function.add("arguments", call.arguments);
      function.close();
    }
    object.close();
  });
}

void append_usage(std::string& out, const Usage& usage) {
  JsonWriter object(out, &usage.extra);
  object.add("prompt_tokens", usage.prompt_tokens);
  object.add("completion_tokens", usage.completion_tokens);
  object.add("total_tokens", usage.total_tokens);
  if (usage.cached_tokens || usage.cache_write_tokens || usage.prompt_audio_tokens) {
    JsonWriter details = object.open("prompt_tokens_details");
    details.add("cached_tokens", usage.cached_tokens);
    details.add("cache_write_tokens", usage.cache_write_tokens);
    details.add("long_cache_write_tokens", usage.long_cache_write_tokens);
    details.add("audio_tokens", usage.prompt_audio_tokens);
    details.close();
  }
  if (usage.reasoning_tokens || usage.completion_audio_tokens) {
    JsonWriter details = object.open("completion_tokens_details");
    details.add("reasoning_tokens", usage.reasoning_tokens);
    details.add("audio_tokens", usage.completion_audio_tokens);
    details.close();
  }
  if (usage.is_estimated) object.add("estimated", true);
  object.add("cost", usage.cost);
  if (usage.upstream_cost) {
    object.add("is_byok", true);
    JsonWriter details = object.open("cost_details");
    details.add("upstream_inference_cost", usage.upstream_cost);
    details.close();
  }
  object.close();
}

void append_choice_delta(std::string& out, const ChoiceDelta& choice) {
  if (detail::ChunkAccess::is_only_text(choice) && choice.has_output())
    return append_text_delta(out, choice);
  JsonWriter object(out, &choice.extra());
  object.add("index", choice.index());
  std::optional<json::object> mended;  // A stage may have added reasoning.
  if (!choice.reasoning().empty() && values::has_blank_reasoning(choice.message_extra())) {
    values::erase_blank_reasoning(mended.emplace(choice.message_extra()));
  }
  if (!choice.turn().items.empty()) {
    mended = with_stored_turn(mended.value_or(choice.message_extra()), choice.turn());
  }
  JsonWriter delta = object.open("delta", mended ? &*mended : &choice.message_extra());
  delta.add_text("role", choice.role().name());
  delta.add_text("content", choice.content());
  delta.add_text("reasoning_content", choice.reasoning());
  delta.add_text("refusal", choice.refusal());
  delta.add_array("tool_calls", choice.tool_calls(), append_call_delta);
  delta.close();
  add_choice_end(object, choice.logprobs(), choice.finish_reason());
}

}  // namespace wire::chat

std::string to_json(const Usage& usage) {
  std::string out;
  wire::chat::append_usage(out, usage);
  return out;
}

std::string to_json(const ChatChunk& chunk) {
  return wire::chat::encode_reply({"chat.completion.chunk", chunk.id(), chunk.model(),
                                   chunk.created(), &chunk.usage(), &chunk.extra()},
                                  chunk.choices(), wire::chat::append_choice_delta);
}

std::string to_json(const ChatCompletion& completion) {
  return wire::chat::encode_reply({"chat.completion", completion.id, completion.model,
                                   completion.created, &completion.usage, &completion.extra},
                                  completion.choices, wire::chat::append_choice);
}

}  // namespace cochat
