#include "wire/reply/answer_mender.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/json_schema.hpp"
#include "values/usage_report.hpp"
#include "wire/reply/reply_json.hpp"

namespace cochat::wire {
namespace {

/// The stop text that is complete first in `text`, and where it starts. It may be null.
std::pair<const std::string*, std::size_t> first_stop(std::string_view text,
                                                      std::span<const std::string> stops) {
  std::pair<const std::string*, std::size_t> first(nullptr, text.size());
  for (const std::string& stop : stops) {
    const std::size_t at = text.find(stop);
    if (at == text.npos) continue;
    if (at + stop.size() < text.size() || at < first.second) first = {&stop, at};
    text = text.substr(0, at + stop.size());
  }
  return first;
}

/// How many bytes at the end of `text` may be the start of a stop text.
std::size_t undecided_size(std::string_view text, std::span<const std::string> stops) {
  std::size_t most = 0;
  for (const std::string_view stop : stops) {
    std::size_t size = std::min(text.size(), stop.size() - 1);
    while (size > most && !text.ends_with(stop.substr(0, size))) --size;
    most = std::max(most, size);
  }
  return most;
}

}  // namespace

void AnswerMender::mend(ChatChunk& chunk) {
  if (!mends_->stop.empty()) {
    estimate_.see(chunk);
    values::take_report(usage_, chunk.usage());
  }
  if (chunk.choices().empty()) return;
  if (std::ranges::any_of(chunk.items(), &TurnItem::is_withdrawn))
    follow_withdrawals(chunk.edit_choices().front());
  const bool is_last = static_cast<bool>(chunk.finish_reason());
  const std::string text = take_text(chunk, is_last);
  ChoiceDelta& choice = chunk.edit_choices().front().set_content(text);
  given_size_ += text.size();
  if (!choice.tool_calls().empty() || choice.finish_reason())
    mend_calls(choice, is_last || is_cut_);
  if (mends_->has_old_functions) make_old_form(choice);
  if (!mends_->schema.is_null()) check(choice);
}

std::optional<ChatChunk> AnswerMender::take_rest() {
  ChatChunk chunk{ChoiceDelta()};
  const std::string text = take_text(chunk, true);
  mend_calls(chunk.edit_choices().front().set_content(text), true);
  return chunk.has_output() ? std::optional(std::move(chunk)) : std::nullopt;
}

std::string AnswerMender::take_text(ChatChunk& chunk, bool is_last) {
  std::string text = std::exchange(held_text_, {}).append(chunk.text());
  if (const auto [stop, at] = first_stop(text, mends_->stop); stop != nullptr) {
    text.resize(at);
    cut(chunk, *stop);
  } else if (!is_last && chunk.tool_calls().empty() && chunk.items().empty()) {
    held_text_ = text.substr(text.size() - undecided_size(text, mends_->stop));
    text.resize(text.size() - held_text_.size());
  }
  if (!mends_->unwraps_json) return text;
  text = unwrapper_.add(text);
  return is_last || is_cut_ ? text + unwrapper_.finish() : text;
}

void AnswerMender::cut(ChatChunk& chunk, const std::string& stop) {
  is_cut_ = true;
  json::object members = chunk.extra();
  members["stop_sequence"] = stop;
  chunk.set_extra(std::move(members)).set_usage(estimate_.complete(usage_));
  chunk.edit_choices().front().set_tool_calls({}).set_turn({}).set_finish_reason(
      has_calls_ ? FinishReason::tool_calls : FinishReason::stop);
}

void AnswerMender::mend_calls(ChoiceDelta& choice, bool is_last) {
  has_calls_ = has_calls_ || !choice.tool_calls().empty();
  has_ended_early_ = has_ended_early_ || ended_early(choice.finish_reason());
  choice.set_tool_calls(calls_.restore(choice.tool_calls(), is_last));
  if (choice.finish_reason()) check_calls();
  if (calls_.held_bytes() > limits_.event_bytes)
    throw limit_error("a tool call", "event_bytes", limits_.event_bytes);
}

/// That form has no sign for a call that must not run, so the call waits for a good end.
void AnswerMender::make_old_form(ChoiceDelta& choice) {
  for (const ToolCallDelta& piece : choice.tool_calls()) {
    if (piece.index > 0)
      throw reply_error(
          "the model called several functions, and the request's \"functions\" allow one: send "
          "them as \"tools\"");
    ToolCallDelta& call = old_call_ ? *old_call_ : old_call_.emplace();
    call.name += piece.name;
    call.arguments += piece.arguments;
    if (call.name.size() + call.arguments.size() > limits_.event_bytes)
      throw limit_error("a function call", "event_bytes", limits_.event_bytes);
  }
  choice.set_tool_calls({});
  if (!old_call_ || !choice.finish_reason() || ended_early(choice.finish_reason())) return;
  json::object members = choice.message_extra();
  members["function_call"] = {{"name", old_call_->name}, {"arguments", old_call_->arguments}};
  choice.set_message_extra(std::move(members)).set_finish_reason(FinishReason("function_call"));
}

/// Restates what is taken back in terms of what has been given out.
void AnswerMender::follow_withdrawals(ChoiceDelta& choice) {
  Turn turn = choice.turn();
  for (TurnItem& item : turn.items) {
    if (!item.is_withdrawn) continue;
    if (item.kind == TurnItem::Kind::call) calls_.forget_last();
    if (item.kind == TurnItem::Kind::call && std::exchange(old_call_, std::nullopt))
      item.kind = TurnItem::Kind::other;
    if (item.kind != TurnItem::Kind::text || item.begin == item.end) continue;
    const std::size_t size = item.end - item.begin -
                             std::min(item.end - item.begin, std::exchange(held_text_, {}).size());
    if (item.begin == 0) unwrapper_ = {};
    item.end = given_size_;
    item.begin = given_size_ = item.begin == 0 ? 0 : given_size_ - std::min(given_size_, size);
    content_.resize(std::min(content_.size(), given_size_));
  }
  choice.set_turn(std::move(turn));
}

void AnswerMender::check(ChoiceDelta& choice) {
  if (content_.size() < limits_.event_bytes) content_ += choice.content();
  if (choice.finish_reason() != FinishReason::stop) return;
  std::string flaw;
  try {
    flaw = values::misfit(ReplyJson(values::unwrapped_json(content_), limits_).value().copy(),
                          mends_->schema);
  } catch (const Error&) {
    return;  // Whoever reads it sees that it is no JSON.
  }
  if (flaw.empty()) return;
  choice.set_finish_reason(FinishReason("schema_enforcement_failed"));
  failure_ = with_detail(reply_error("the answer does not fit its schema: " + flaw),
                         &ErrorDetails::fault, Fault::request);
}

}  // namespace cochat::wire
