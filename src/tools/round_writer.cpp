#include "tools/round_writer.hpp"

#include <algorithm>
#include <cochat/output_error.hpp>
#include <cochat/tool_loop.hpp>
#include <map>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "tools/tool_access.hpp"
#include "values/finish_reasons.hpp"

namespace cochat::tools {
namespace {

// Saved transcripts hold it, so it can never change.
constexpr std::string_view pending_note = "Error: this call has not been approved; it did not run.";
constexpr std::string_view unstarted_note = "Error: cancelled; this call did not run.";
constexpr std::string_view started_note =
    "Error: cancelled while this call ran; it may have taken effect.";

/// Servers parse the calls in a transcript, and refuse the whole request over a bad one. The
/// call's result tells the model what it really wrote. Returns whether its meaning is kept.
bool make_sendable(ToolCall& call) {
  if (call.extra.contains("custom")) return true;  // Its input is any text.
  const bool has_name = !call.name.empty();
  if (!has_name) call.name = "unnamed";
  try {
    if (parse_arguments(call.arguments).empty()) call.arguments = "{}";
    return has_name;
  } catch (const OutputError&) {
    call.arguments = "{}";
    return false;
  }
}

/// Each pending call, and where its result stands.
std::map<std::size_t, ToolCall> find_pending(const std::vector<Message>& messages) {
  std::size_t first = messages.size();
  while (first > 0 && messages[first - 1].role == Role::tool) --first;
  std::map<std::size_t, ToolCall> pending;
  if (first == 0) return pending;
  for (const ToolCall& call : messages[first - 1].tool_calls) {
    const auto result = std::ranges::find(messages.begin() + static_cast<std::ptrdiff_t>(first),
                                          messages.end(), call.id, &Message::tool_call_id);
    if (result != messages.end() && result->content == pending_note) {
      pending.emplace(result - messages.begin(), call);
    }
  }
  return pending;
}

[[noreturn]] void refuse_change() {
  throw request_error(
      "the chat's messages were changed while its tool loop ran; change them in "
      "before_round, or once the loop has ended");
}

}  // namespace

RoundWriter::RoundWriter(std::shared_ptr<ChatRequest> chat, bool needs_approval)
    : chat_(std::move(chat)), expected_(chat_->messages), needs_approval_(needs_approval) {}

void RoundWriter::check() const {
  if (chat_->messages != expected_) refuse_change();
}

void RoundWriter::take_up() {
  for (auto& [place, call] : find_pending(expected_)) {
    calls_.push_back(std::move(call));
    slots_.push_back({place, pending_note});
  }
}

void RoundWriter::append(Message message) {
  chat_->messages.push_back(message);
  expected_.push_back(std::move(message));
}

void RoundWriter::add(const ChatChunk& chunk) {
  accumulator_.add(chunk);
  for (const ChoiceDelta& choice : chunk.choices()) {
    if (choice.index() == 0) add_text(choice.content());
  }
  if (const std::size_t size = accumulator_.completion().text().size(); size < text_size_)
    cut_text(size);
}

/// The provider has taken the rest back.
void RoundWriter::cut_text(std::size_t size) {
  std::vector<Message>& messages = chat_->messages;
  if (messages.size() != expected_.size()) refuse_change();
  messages.back().content.resize(text_size_ = size);
  if (size > 0) return;
  messages.pop_back();
  expected_.pop_back();
}

void RoundWriter::add_text(std::string_view text) {
  if (text.empty()) return;
  if (text_size_ == 0) {
    check();
    append(Message::assistant(""));
  }
  // A whole check() for each chunk would take time in proportion to the chat.
  std::vector<Message>& messages = chat_->messages;
  if (messages.size() != expected_.size() || messages.back().content.size() != text_size_) {
    refuse_change();
  }
  messages.back().content += text;
  text_size_ += text.size();
}

void RoundWriter::give_ids(std::vector<ToolCall>& calls) const {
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

void RoundWriter::finish() {
  if (text_size_ > 0) expected_.back().content = accumulator_.completion().text();
  check();
  const FinishReason reason = accumulator_.completion().finish_reason();
  values::check_finish_reason(reason.name(), true);
  const std::vector<Choice>& choices = accumulator_.completion().choices;
  Choice choice = choices.empty() ? Choice() : choices.front();
  if (!reason) choice.finish_reason = FinishReason::stop;  // The stream has ended well.
  Message message = choice.to_message();
  if (ended_early(reason) && !is_paused()) message.tool_calls.clear();
  // Servers refuse an assistant message that says nothing.
  const bool is_silent =
      message.content.empty() && message.refusal.empty() && message.tool_calls.empty();
  if (is_silent && !is_paused()) return;

  if (!message.tool_calls.empty()) give_ids(message.tool_calls);
  calls_ = message.tool_calls;
  if (text_size_ > 0) {
    chat_->messages.pop_back();
    expected_.pop_back();
  }
  for (ToolCall& call : message.tool_calls) {
    // A later loop could only run what the transcript holds, which the model did not ask for.
    const bool can_wait = make_sendable(call) && needs_approval_;
    slots_.push_back(
        {expected_.size() + 1 + slots_.size(), can_wait ? pending_note : unstarted_note});
  }
  append(std::move(message));
  for (std::size_t call = 0; call < calls_.size(); ++call) {
    append(Message::tool(calls_[call].id, ""));
    set_unstarted(call);
  }
}

void RoundWriter::set_unstarted(std::size_t call) {
  write(call, Message::tool("", std::string(slots_[call].unstarted_note)), true);
}

void RoundWriter::set_started(std::size_t call) {
  write(call, Message::tool("", std::string(started_note)), true);
}

void RoundWriter::set_result(std::size_t call, Message output, bool is_error) {
  // A tool may return any text, such as a web page's, and must not run again for it.
  if (output.content == pending_note) output.content += '\n';
  write(call, std::move(output), is_error);
}

void RoundWriter::write(std::size_t call, Message result, bool is_error) {
  result.role = Role::tool;
  result.tool_call_id = calls_[call].id;
  result.is_error = is_error;
  // The caller may have moved it by mistake, or taken it out while a handler outlives its loop.
  Message& expected = expected_[slots_[call].place];
  const auto found = std::find(chat_->messages.rbegin(), chat_->messages.rend(), expected);
  if (found != chat_->messages.rend()) *found = result;
  expected = std::move(result);
}

}  // namespace cochat::tools

std::vector<cochat::ToolCall> cochat::pending_calls(const ChatRequest& chat) {
  std::vector<ToolCall> calls;
  for (auto& [place, call] : tools::find_pending(chat.messages)) calls.push_back(std::move(call));
  return calls;
}
