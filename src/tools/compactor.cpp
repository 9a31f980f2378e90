#include "tools/compactor.hpp"

#include "tools/question.hpp"
#include "tools/summary.hpp"
#include "values/roles.hpp"
#include "values/server_calls.hpp"
#include "values/token_estimate.hpp"

namespace cochat::tools {
namespace {

/// A limit on the output, which the client or the server may have set, stops it at a round number.
/// The end of the context stops the sum at one.
bool may_have_filled_context(const ChatCompletion& answer, std::optional<int> max_tokens) {
  if (answer.finish_reason() != FinishReason::length || !answer.usage) return false;
  const std::int64_t prompt = answer.usage->prompt_tokens.value_or(0);
  const std::int64_t output = answer.usage->output_tokens().value_or(0);
  const auto is_round = [](std::int64_t count) { return count % 64 == 0 || count % 100 == 0; };
  if (output >= std::min<std::int64_t>(prompt, max_tokens.value_or(INT32_MAX))) return false;
  return !is_round(output) || (prompt + output) % 256 == 0 || (prompt + output) % 1000 == 0;
}

}  // namespace

Compactor::Compactor(const Loop& loop) : loop_(&loop) {
  if (loop.options.compact_at) gauge_.emplace(*loop.options.compact_at);
}

values::Places Compactor::places() {
  const std::vector<Message>& chat = messages();
  const std::size_t summary = values::summary_place(chat);
  const auto can_stay = [&](std::size_t place) {
    return chat[place].role == Role::user || values::is_instruction(chat[place]);
  };
  // `before_round` may have changed anything.
  if (summary == summary_ && std::ranges::all_of(kept_, can_stay)) {
    return values::view_places(chat, &kept_);
  }
  values::Places view = values::view_places(chat);
  summary_ = summary;
  kept_.assign(view.begin(), std::ranges::lower_bound(view, summary));
  return view;
}

void Compactor::measure(const ChatRequest& request) {
  size_.total = size_.fixed = values::estimate_input_tokens(request);
  for (const Message& message : request.messages)
    size_.fixed -= values::estimate_tokens_of(message);
  for (const std::size_t place : values::kept_of(messages(), places())) {
    size_.fixed += values::estimate_tokens_of(messages()[place]);
  }
}

std::optional<CompactionPlan> Compactor::plan(const ChatRequest& request) {
  if (!gauge_) return std::nullopt;
  measure(request);
  if (size_.total < refused_size_) refusal_.reset();  // `before_round` has mended it.
  for (std::optional<std::int64_t> room = gauge_->room_for(size_); room; *room /= 2) {
    CompactionPlan plan(messages(), places(), *room);
    if (plan.changes_anything()) {
      planned_.emplace(messages());
      if (!at_start_) at_start_ = planned_;
      return plan;
    }
    if (!refusal_ || *room <= least_room) break;
  }
  if (!refusal_) return std::nullopt;
  if (at_start_) {  // The history was not the cause, so it must not stay crushed.
    messages().resize(at_start_->start);
    std::ranges::move(at_start_->messages, std::back_inserter(messages()));
  }
  throw Error(*refusal_);
}

asio::awaitable<std::optional<std::string>> Compactor::apply(const CompactionPlan& plan) {
  const ChatTail planned = *std::exchange(planned_, std::nullopt);
  planned.check(messages());
  std::optional<std::string> text;
  if (plan.cut) text = co_await write_summary(*loop_, plan, gauge_->capacity());
  loop_->stop.check();
  planned.check(messages());
  for (const auto& [place, bytes] : plan.sent_bytes) messages()[place].sent_bytes = bytes;
  refusal_.reset();
  if (!text) co_return text;
  Message summary = summary_message(*text);
  summary.sent_bytes = bytes_for_summary(summary, plan.room);
  kept_ = values::kept_of(messages(), std::span(plan.view).first(*plan.cut));
  summary_ = *plan.cut < plan.view.size() ? plan.view[*plan.cut] : plan.view.back() + 1;
  messages().insert(messages().begin() + static_cast<std::ptrdiff_t>(summary_), std::move(summary));
  co_return text;
}

void Compactor::note_answer(const ChatCompletion& answer) {
  was_cut_ = false;
  // The count of an answer with server tools is the sum of several prompts.
  const auto has_server_tool = [](const Choice& choice) {
    return values::has_server_call(choice.message.turn.items);
  };
  const bool is_counted = answer.usage && !answer.usage->is_estimated &&
                          std::ranges::none_of(answer.choices, has_server_tool);
  if (gauge_)
    gauge_->note_answer(size_.total, is_counted ? answer.usage->prompt_tokens : std::nullopt);
}

bool Compactor::note_failure(const Error& error) {
  if (!gauge_ || !is_too_long(error)) return false;
  gauge_->note_refusal(size_);
  refusal_ = error;
  refused_size_ = size_.total;
  return true;
}

bool Compactor::note_cut(const ChatCompletion& answer) {
  if (!gauge_ || !may_have_filled_context(answer, loop_->chat->max_tokens)) return false;
  if (size_.history() <= least_room || std::exchange(was_cut_, true)) return false;
  gauge_->note_doubt(size_);
  return true;
}

}  // namespace cochat::tools
