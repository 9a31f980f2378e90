#include "stages/tools/turn.hpp"

#include <cochat/output_error.hpp>
#include <set>
#include <utility>

#include "stages/cut_off.hpp"
#include "stages/tools/arguments.hpp"

namespace cochat::tools {
namespace {

/// Servers parse the calls in a transcript, and refuse the whole request over a bad one. The
/// call's result tells the model what it really wrote.
void make_sendable(ToolCall& call) {
  if (call.name.empty()) call.name = "unnamed";
  try {
    if (parse_arguments(call.arguments).empty()) call.arguments = "{}";
  } catch (const OutputError&) {
    call.arguments = "{}";
  }
}

}  // namespace

/// Null if the caller has taken the message out, as it may while an exclusive tool outlives a loop.
Message* Turn::message_at(std::size_t offset, Role::Value role) {
  std::vector<Message>& messages = chat_->messages;
  if (!start_ || *start_ + offset >= messages.size()) return nullptr;
  Message& message = messages[*start_ + offset];
  return message.role == role ? &message : nullptr;
}

Message& Turn::answer() {
  if (Message* message = message_at(0, Role::assistant)) return *message;
  start_ = chat_->messages.size();
  return chat_->messages.emplace_back(Message::assistant(""));
}

void Turn::add(const ChatChunk& chunk) {
  accumulator_.add(chunk);
  if (!chunk.text().empty()) answer().content += chunk.text();
}

void Turn::give_ids(std::vector<ToolCall>& calls) const {
  std::set<std::string> taken;
  for (const Message& message : chat_->messages) taken.insert(message.tool_call_id);
  for (const ToolCall& call : calls) taken.insert(call.id);
  std::set<std::string> given{""};
  std::size_t number = 10'000;  // Mistral takes only ids of nine letters and digits.
  for (ToolCall& call : calls) {
    if (given.insert(call.id).second) continue;
    do {
      call.id = "call" + std::to_string(++number);
    } while (taken.contains(call.id));
  }
}

void Turn::finish() {
  const FinishReason reason = accumulator_.completion().finish_reason();
  Message message = accumulator_.completion().to_message();
  if (is_token_limit(reason) || reason == FinishReason::content_filter) message.tool_calls.clear();
  // Servers refuse an assistant message that says nothing.
  if (message.content.empty() && message.refusal.empty() && message.tool_calls.empty()) return;

  if (!message.tool_calls.empty()) give_ids(message.tool_calls);
  calls_ = message.tool_calls;
  for (ToolCall& call : message.tool_calls) make_sendable(call);
  answer() = std::move(message);
  for (const ToolCall& call : calls_) {
    chat_->messages.push_back(Message::tool(call.id, "Error: cancelled; this call did not run."));
  }
}

void Turn::set_result(std::size_t call, std::string_view content) {
  Message* message = message_at(1 + call, Role::tool);
  if (message != nullptr && message->tool_call_id == calls_[call].id) message->content = content;
}

}  // namespace cochat::tools
