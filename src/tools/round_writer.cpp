#include "tools/round_writer.hpp"

#include <algorithm>
#include <cochat/output_error.hpp>
#include <cochat/tool_loop.hpp>
#include <map>
#include <set>
#include <utility>

#include "base/ids.hpp"
#include "tools/tool_access.hpp"
#include "values/finish_reasons.hpp"
#include "values/server_calls.hpp"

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

/// Each call of the answer that `messages` end with, by where its result stands.
std::map<std::size_t, ToolCall> last_calls(const std::vector<Message>& messages) {
  std::size_t first = messages.size();
  while (first > 0 && messages[first - 1].role == Role::tool) --first;
  std::map<std::size_t, ToolCall> calls;
  if (first == 0) return calls;
  for (const ToolCall& call : messages[first - 1].tool_calls) {
    const auto result = std::ranges::find(messages.begin() + static_cast<std::ptrdiff_t>(first),
                                          messages.end(), call.id, &Message::tool_call_id);
    if (result != messages.end()) calls.emplace(result - messages.begin(), call);
  }
  return calls;
}

void give_ids(std::vector<ToolCall>& calls) {
  std::set<std::string> given{""};
  for (ToolCall& call : calls) {
    if (!given.insert(call.id).second) call.id = made_up_id(made_up_call_prefix);
  }
}

}  // namespace

RoundWriter::RoundWriter(std::shared_ptr<ChatRequest> chat, bool needs_approval)
    : chat_(std::move(chat)), expected_(chat_->messages), needs_approval_(needs_approval) {}

void RoundWriter::take_up() {
  for (auto& [place, call] : last_calls(expected_.messages)) {
    if (expected_.messages[place].content == pending_note) {
      calls_.push_back(std::move(call));
      slots_.push_back({place, pending_note});
    } else if (expected_.messages[place].is_error) {
      failures_.emplace(calls_.size(), call.name);
    }
  }
}

void RoundWriter::append(Message message) {
  chat_->messages.push_back(message);
  expected_.messages.push_back(std::move(message));
}

void RoundWriter::add(const ChatChunk& chunk) {
  accumulator_.add(chunk);
  for (const ChoiceDelta& choice : chunk.choices()) {
    if (choice.index() == 0) add_text(choice.content());
  }
  cut_text(answer().text().size());  // The provider may have taken some back.
}

void RoundWriter::cut_text(std::size_t size) {
  if (size >= text_size_) return;
  std::vector<Message>& messages = chat_->messages;
  if (messages.size() != expected_.end()) refuse_change();
  messages.back().content.resize(text_size_ = size);
  if (size > 0) return;
  messages.pop_back();
  expected_.messages.pop_back();
}

void RoundWriter::add_text(std::string_view text) {
  if (text.empty()) return;
  if (text_size_ == 0) {
    check();
    drop_half_answer();
    Message half = Message::assistant("");
    half.is_partial = true;
    append(std::move(half));
  }
  // A whole check() for each chunk would take time in proportion to the chat.
  std::vector<Message>& messages = chat_->messages;
  if (messages.size() != expected_.end() || messages.back().content.size() != text_size_) {
    refuse_change();
  }
  messages.back().content += text;
  text_size_ += text.size();
}

void RoundWriter::drop_half_answer() {
  while (!expected_.messages.empty() && expected_.messages.back().is_partial) {
    chat_->messages.pop_back();
    expected_.messages.pop_back();
  }
}

void RoundWriter::finish() {
  if (text_size_ > 0) expected_.messages.back().content = accumulator_.completion().text();
  check();
  const FinishReason reason = accumulator_.completion().finish_reason();
  values::check_finish_reason(reason.name(), true);
  const std::vector<Choice>& choices = accumulator_.completion().choices;
  Choice choice = choices.empty() ? Choice() : choices.front();
  if (!reason) choice.finish_reason = FinishReason::stop;  // The stream has ended well.
  Message message = choice.to_message();
  message.is_partial = ended_early(reason) && !is_paused();
  if (message.is_partial) message.tool_calls.clear();
  // Servers refuse an assistant message that says nothing.
  const bool is_silent = message.content.empty() && message.refusal.empty() &&
                         message.tool_calls.empty() && !values::has_media(message.turn.items);
  if (is_silent && !is_paused()) return;

  give_ids(message.tool_calls);
  calls_ = message.tool_calls;
  drop_half_answer();
  for (ToolCall& call : message.tool_calls) {
    // A later loop could only run what the transcript holds, which the model did not ask for.
    const bool can_wait = make_sendable(call) && needs_approval_;
    slots_.push_back(
        {expected_.messages.size() + 1 + slots_.size(), can_wait ? pending_note : unstarted_note});
  }
  append(std::move(message));
  for (std::size_t call = 0; call < calls_.size(); ++call) {
    append(Message::tool(calls_[call].id, ""));
    set_unstarted(call);
  }
}

void RoundWriter::set_unstarted(std::size_t call) { write_note(call, slots_[call].unstarted_note); }

void RoundWriter::set_started(std::size_t call) { write_note(call, started_note); }

void RoundWriter::set_result(std::size_t call, Message output) {
  // A tool may return any text, such as a web page's, and must not run again for it.
  if (output.content == pending_note) output.content += '\n';
  write(call, std::move(output));
}

void RoundWriter::write_note(std::size_t call, std::string_view note) {
  Message result = Message::tool("", std::string(note));
  result.is_error = true;
  write(call, std::move(result));
}

void RoundWriter::write(std::size_t call, Message result) {
  result.role = Role::tool;
  result.tool_call_id = calls_[call].id;
  // The caller may have moved it by mistake, or taken it out while a handler outlives its loop.
  Message& expected = expected_.messages[slots_[call].place];
  const auto found = std::find(chat_->messages.rbegin(), chat_->messages.rend(), expected);
  if (found != chat_->messages.rend()) *found = result;
  expected = std::move(result);
}

}  // namespace cochat::tools

std::vector<cochat::ToolCall> cochat::pending_calls(const ChatRequest& chat) {
  std::vector<ToolCall> calls;
  for (auto& [place, call] : tools::last_calls(chat.messages)) {
    if (chat.messages[place].content == tools::pending_note) calls.push_back(std::move(call));
  }
  return calls;
}
