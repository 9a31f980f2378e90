#include <cochat/completion.hpp>

#include "base/json_depth.hpp"
#include "base/text.hpp"
#include "values/members.hpp"

namespace cochat {
namespace {

const Choice& first_choice(const ChatCompletion& completion) noexcept {
  static const Choice none;
  return completion.choices.empty() ? none : completion.choices.front();
}

ChoiceDelta as_delta(const Choice& choice) {
  const Message& message = choice.message;
  std::vector<ToolCallDelta> calls;
  for (const ToolCall& call : message.tool_calls) {
    const int index = static_cast<int>(calls.size());
    calls.emplace_back(index, call.id, call.name, call.arguments).extra = call.extra;
  }
  ChoiceDelta delta(choice.index);
  delta.set_role(message.role)
      .set_content(message.content)
      .set_reasoning(message.reasoning)
      .set_reasoning_member(message.reasoning_member)
      .set_refusal(message.refusal)
      .set_tool_calls(std::move(calls))
      .set_turn(message.turn)
      .set_message_extra(message.extra)
      .set_logprobs(choice.logprobs)
      .set_finish_reason(choice.finish_reason)
      .set_extra(choice.extra);
  return delta;
}

/// How many of the calls, from the first, the model has written to their end.
std::size_t count_whole_calls(const std::vector<ToolCall>& calls, const FinishReason& reason) {
  if (reason && (!ended_early(reason) || reason.name() == "pause_turn")) return calls.size();
  if (reason == FinishReason::other) return 0;  // The provider does not stand by them.
  const auto is_cut = [&](const ToolCall& call) {
    const JsonDepth depth = JsonDepth().add(call.arguments);
    return &call == &calls.back() ? !depth.is_whole() : depth.is_open();
  };
  return std::ranges::find_if(calls, is_cut) - calls.begin();
}

}  // namespace

Message Choice::to_message() const {
  Message next = message;
  next.extra = values::signatures_in(message.extra);
  next.tool_calls.resize(count_whole_calls(message.tool_calls, finish_reason));
  for (ToolCall& call : next.tool_calls) call.extra = values::signatures_in(call.extra);
  std::size_t calls = 0;
  const bool has_all_calls = next.tool_calls.size() == message.tool_calls.size();
  std::erase_if(next.turn.items, [&](const TurnItem& item) {
    return !item.is_finished || (!has_all_calls && item.kind == TurnItem::Kind::call &&
                                 ++calls > next.tool_calls.size());
  });
  return next;
}

std::string_view ChatCompletion::text() const noexcept {
  return first_choice(*this).message.content;
}

std::string_view ChatCompletion::reasoning() const noexcept {
  return first_choice(*this).message.reasoning;
}

std::string_view ChatCompletion::refusal() const noexcept {
  return first_choice(*this).message.refusal;
}

std::span<const ToolCall> ChatCompletion::tool_calls() const noexcept {
  return first_choice(*this).message.tool_calls;
}

FinishReason ChatCompletion::finish_reason() const noexcept {
  return first_choice(*this).finish_reason;
}

Message ChatCompletion::to_message() const { return first_choice(*this).to_message(); }

std::vector<ChatChunk> ChatCompletion::to_chunks() const {
  ChatChunk envelope;
  envelope.set_id(id).set_model(model).set_created(created).set_extra(extra);
  std::vector<ChatChunk> chunks;
  chunks.reserve(choices.size() + 1);
  for (const Choice& choice : choices) chunks.emplace_back(envelope).add_choice(as_delta(choice));
  if (usage || chunks.empty()) chunks.emplace_back(envelope).set_usage(usage);
  return chunks;
}

}  // namespace cochat
