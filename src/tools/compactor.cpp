#include "tools/compactor.hpp"

#include "tools/summary.hpp"
#include "values/roles.hpp"
#include "values/token_estimate.hpp"

namespace cochat::tools {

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
  if (refusal_ && !before_refusal_) before_refusal_.emplace(messages());
  for (std::optional<std::int64_t> room = gauge_->room_for(size_); room; *room /= 2) {
    CompactionPlan plan(messages(), places(), *room);
    if (plan.changes_anything()) return plan;
    if (!refusal_ || *room <= least_room) break;
  }
  if (!refusal_) return std::nullopt;
  // The history was not the cause, so it must not stay crushed.
  messages().resize(before_refusal_->start);
  std::ranges::move(before_refusal_->messages, std::back_inserter(messages()));
  throw Error(*refusal_);
}

asio::awaitable<std::optional<Message>> Compactor::apply(const CompactionPlan& plan) {
  std::optional<Message> summary;
  if (plan.cut) {
    const ChatTail tail(messages());
    summary = co_await write_summary(*loop_, plan, gauge_->capacity());
    loop_->stop.check();
    tail.check(messages());
  }
  for (const auto& [place, bytes] : plan.sent_bytes) messages()[place].sent_bytes = bytes;
  refusal_.reset();
  if (!summary) co_return summary;
  summary->sent_bytes = bytes_for_summary(*summary, plan.room);
  kept_ = values::kept_of(messages(), std::span(plan.view).first(*plan.cut));
  summary_ = *plan.cut < plan.view.size() ? plan.view[*plan.cut] : plan.view.back() + 1;
  messages().insert(messages().begin() + static_cast<std::ptrdiff_t>(summary_), *summary);
  co_return summary;
}

void Compactor::note_answer(const std::optional<Usage>& usage) {
  was_cut_ = false;
  const bool is_counted = usage && !usage->is_estimated;
  if (gauge_) gauge_->note_answer(size_.total, is_counted ? usage->prompt_tokens : std::nullopt);
}

bool Compactor::note_failure(const Error& error) {
  if (!gauge_ || error.kind() != ErrorKind::context_length) return false;
  gauge_->note_refusal(size_);
  refusal_ = error;

  return true;
}

bool Compactor::note_cut(const ChatCompletion& answer) {
  if (!gauge_ || answer.finish_reason() != FinishReason::length) return false;
  const Usage usage = answer.usage.value_or(Usage());
  const std::optional<int> limit = loop_->chat->max_tokens;
  const std::optional<std::int64_t> output = usage.output_tokens();
  const bool is_short =
      output ? *output < limit.value_or(INT32_MAX) && output < usage.prompt_tokens : !limit;
  if (!is_short || size_.history() < 2 * least_room || std::exchange(was_cut_, true)) return false;
  gauge_->note_refusal(size_);
  return true;
}

}  // namespace cochat::tools
