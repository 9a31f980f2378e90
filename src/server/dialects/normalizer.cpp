#include "server/dialects/normalizer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/footprint.hpp"
#include "base/memory.hpp"
#include "base/text.hpp"
#include "values/finish_reasons.hpp"
#include "values/members.hpp"

namespace cochat::wire {
namespace {

std::int64_t seconds_since_1970() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::floor<std::chrono::seconds>(now).count();
}

}  // namespace

Identity Identity::of(std::string_view id, std::int64_t created, std::string_view model,
                      std::string_view asked_model) {
  constexpr std::size_t max_size = 1024;  // Every frame repeats them.
  return {id.empty() ? made_up_id("chatcmpl-") : excerpt(id, max_size),
          created > 0 ? created : seconds_since_1970(),
          excerpt(asked_model.empty() ? model : asked_model, max_size)};
}

// OpenAI's Python SDK takes each item of a first list for a call of its own.
void add_piece(std::vector<ToolCallDelta>& calls, ToolCallDelta piece) {
  const auto same = std::ranges::find(calls, piece.index, &ToolCallDelta::index);
  if (same == calls.end()) return calls.push_back(std::move(piece));
  same->name += piece.name;
  same->arguments += piece.arguments;
  values::merge_members(same->extra, piece.extra);
}

bool Normalizer::clean(ChoiceDelta& choice) {
  note_items(choices_);
  const auto known = std::ranges::find(choices_, choice.index(),
                                       [](const ChoiceState& each) { return each.ending.index(); });
  const bool is_first = known == choices_.end();
  ChoiceState& state = is_first ? choices_.emplace_back() : *known;
  if (is_first) {
    state.ending.set_index(choice.index());
    choice.set_role(Role::assistant);
  } else if (choice.role() != Role::none) {
    choice.set_role(Role::none);
  }
  if (!choice.tool_calls().empty()) number_calls(choice, state);
  for (const TurnItem& item : choice.turn().items) {
    if (item.is_withdrawn && item.kind == TurnItem::Kind::call && !state.call_indexes.empty())
      state.call_indexes.pop_back();
  }
  if (choice.finish_reason() != FinishReason::none) hold_ending(choice, state);
  return choice.has_output() || is_first || !choice.logprobs().empty() || !choice.extra().empty() ||
         !choice.message_extra().empty() || !choice.turn().items.empty();
}

void Normalizer::number_calls(ChoiceDelta& choice, ChoiceState& state) {
  std::vector<ToolCallDelta> calls;
  std::vector<int>& indexes = state.call_indexes;
  for (ToolCallDelta call : choice.tool_calls()) {
    const auto place = std::ranges::find(indexes, call.index) - indexes.begin();
    if (place < std::ssize(indexes)) {
      call.id.clear();
    } else {
      indexes.push_back(call.index);
      if (call.id.empty()) call.id = made_up_id(made_up_call_prefix);
    }
    call.index = static_cast<int>(place);
    add_piece(calls, std::move(call));
  }
  choice.set_tool_calls(std::move(calls));
}

void Normalizer::hold_ending(ChoiceDelta& choice, ChoiceState& state) {
  if (!can_disown_calls_ && !state.call_indexes.empty() &&
      choice.finish_reason().name() == "schema_enforcement_failed") {
    throw Error(ErrorKind::server,
                "the provider could not make a tool call fit its schema: do not run it");
  }
  ChoiceDelta& ending = state.ending;
  FinishReason reason = ending.finish_reason();
  values::take_reason(reason, choice.finish_reason());
  ending.set_finish_reason(std::move(reason));
  choice.set_finish_reason(FinishReason::none);
  // Members such as vLLM's `stop_reason` belong beside the finish reason.
  if (ending.extra().empty() && !choice.has_output()) {
    held_bytes_ += weight_of(choice.extra());
    ending.set_extra(choice.extra());
    choice.set_extra({});
  }
}

bool Normalizer::is_finishing() const noexcept {
  return std::ranges::any_of(choices_, [](const ChoiceState& each) {
    return each.ending.finish_reason() != FinishReason::none;
  });
}

std::vector<ChoiceDelta> Normalizer::take_endings() {
  std::vector<ChoiceDelta> endings;
  for (ChoiceState& each : std::exchange(choices_, {})) {
    if (each.ending.finish_reason() != FinishReason::none)
      endings.push_back(std::move(each.ending));
  }
  return endings;
}

}  // namespace cochat::wire
