#include <algorithm>
#include <cochat/completion.hpp>
#include <cochat/error.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/chunk_access.hpp"
#include "values/finish_reasons.hpp"
#include "values/members.hpp"
#include "values/request_weight.hpp"
#include "values/usage_report.hpp"

namespace cochat {
namespace {

using detail::ChunkAccess;

// What a chunk adds to an answer's memory, roughly.

std::size_t weight(const std::vector<TokenLogprob>& tokens) {
  std::size_t bytes = 0;
  for (const TokenLogprob& each : tokens) {
    bytes += sizeof each + each.token.size() + each.bytes.size() + weight(each.top) +
             weight_of(each.extra);
  }
  return bytes;
}

/// A member that shrinks gives nothing back, which errs on the safe side.
std::size_t growth(const json::value& later, const json::value& held) {
  const std::size_t had = weight_of(held);
  return std::max(weight_of(later), had) - had;
}

/// Members that a provider repeats in every chunk replace themselves, and add nothing.
std::size_t weight_beyond(const json::object& later, const json::object& held) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : later) {
    const json::value* old = held.if_contains(name);
    bytes += old != nullptr ? growth(value, *old) : name.size() + weight_of(value);
  }
  return bytes;
}

/// What `merge_members()` would add.
std::size_t merged_weight(const json::object& later, const json::object& held) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : later) {
    const json::value* old = held.if_contains(name);
    if (old == nullptr) {
      bytes += name.size() + weight_of(value);
    } else if (old->is_object() && value.is_object()) {
      bytes += merged_weight(value.get_object(), old->get_object());
    } else if (values::replaces(*old, name, value)) {
      bytes += growth(value, *old);
    } else {
      bytes += weight_of(value) - sizeof value;
    }
  }
  return bytes;
}

std::size_t weight(const ChoiceDelta& delta, const Choice* known) {
  static const Choice none;
  static const ToolCall no_call;
  const Choice& held = known != nullptr ? *known : none;
  const Logprobs& logprobs = delta.logprobs();
  std::size_t bytes =
      delta.content().size() + delta.reasoning().size() + delta.refusal().size() +
      merged_weight(delta.message_extra(), held.message.extra) + weight(logprobs.content) +
      weight(logprobs.refusal) + merged_weight(logprobs.extra, held.logprobs.extra) +
      weight_beyond(delta.extra(), held.extra) + (known != nullptr ? 0 : sizeof held);
  bytes += values::weight_of(delta.turn());
  const std::vector<ToolCall>& calls = held.message.tool_calls;
  for (const ToolCallDelta& call : delta.tool_calls()) {
    const bool is_new = call.index >= std::ssize(calls);
    bytes += call.id.size() + call.name.size() + call.arguments.size() +
             merged_weight(call.extra, (is_new ? no_call : calls[call.index]).extra);
  }
  return bytes;
}

void replace_members(json::object& held, const json::object& later) {
  for (const auto& [name, value] : later) held[name] = value;
}

using values::merge_members;

void merge_logprobs(Logprobs& held, const Logprobs& later) {
  held.content.insert(held.content.end(), later.content.begin(), later.content.end());
  held.refusal.insert(held.refusal.end(), later.refusal.begin(), later.refusal.end());
  merge_members(held.extra, later.extra);
}

void withdraw(Message& message, const TurnItem& item) {
  if (item.kind == TurnItem::Kind::call && !message.tool_calls.empty())
    message.tool_calls.pop_back();
  if (item.kind == TurnItem::Kind::text && item.begin < item.end &&
      item.end == message.content.size()) {
    message.content.resize(item.begin);
  }
  std::erase_if(message.turn.items,
                [&](const TurnItem& each) { return each.position == item.position; });
}

void merge_turn(Message& message, const Turn& later) {
  Turn& held = message.turn;
  for (const TurnItem& item : later.items) {
    if (item.is_withdrawn) {
      withdraw(message, item);
      continue;
    }
    held.api = later.api;
    held.host = later.host;
    const auto place = std::ranges::upper_bound(held.items, item.position, {}, &TurnItem::position);
    TurnItem* before = place != held.items.begin() ? &place[-1] : nullptr;
    if (before != nullptr && before->position == item.position && !before->is_finished) {
      *before = item;
    } else {
      held.items.insert(place, item);
    }
  }
}

void merge_choice(Choice& choice, const ChoiceDelta& delta) {
  Message& message = choice.message;
  if (delta.role() != Role::none) message.role = delta.role();
  message.content += delta.content();
  message.refusal += delta.refusal();
  if (message.reasoning.empty() && !delta.reasoning().empty()) {
    message.reasoning_member = delta.reasoning_member();
  }
  message.reasoning += delta.reasoning();
  for (const ToolCallDelta& piece : delta.tool_calls()) {
    // A withdrawal in the same chunk may have left a gap.
    if (piece.index >= std::ssize(message.tool_calls)) message.tool_calls.resize(piece.index + 1);
    ToolCall& call = message.tool_calls[piece.index];
    if (call.id.empty()) call.id = piece.id;
    call.name += piece.name;
    call.arguments += piece.arguments;
    merge_members(call.extra, piece.extra);
  }
  merge_turn(message, delta.turn());
  merge_members(message.extra, delta.message_extra());
  if (!message.reasoning.empty()) values::erase_blank_reasoning(message.extra);
  merge_logprobs(choice.logprobs, delta.logprobs());
  replace_members(choice.extra, delta.extra());
  if (delta.finish_reason() != FinishReason::none) {
    values::take_reason(choice.finish_reason, delta.finish_reason());
  }
}

void check_call_indexes(const ChoiceDelta& delta, const Choice* held) {
  std::ptrdiff_t known = held != nullptr ? std::ssize(held->message.tool_calls) : 0;
  for (const ToolCallDelta& call : delta.tool_calls()) {
    if (call.index < 0 || call.index > known) {
      throw reply_error("tool call " + std::to_string(call.index) + " came when " +
                        std::to_string(known) + " was next");
    }
    if (call.index == known) ++known;
  }
}

/// Whether merging it again would add nothing but its text, and perhaps a mirror of that.
bool only_text_adds_up(const ChatChunk& chunk) {
  if (chunk.choices().size() != 1 || chunk.usage()) return false;
  const ChoiceDelta& delta = chunk.choices().front();
  return delta.content().empty() != delta.reasoning().empty() && delta.refusal().empty() &&
         delta.tool_calls().empty() && delta.turn().items.empty() && delta.logprobs().empty() &&
         (delta.message_extra().empty() || ChunkAccess::mirror_series(delta) != 0);
}

/// `held` has had an earlier delta of the same series merged last.
[[gnu::noinline]] void append_mirror(json::object& held, const ChoiceDelta& delta) {
  const auto value_in = [](json::object& object, std::string_view name) -> json::value& {
    json::key_value_pair* each = object.begin();
    while (!is_same_name(each->key(), name)) ++each;
    return each->value();
  };
  const json::key_value_pair& piece = ChunkAccess::mirror(delta);
  json::value& item = value_in(held, delta.message_extra().begin()->key()).get_array().back();
  value_in(item.get_object(), piece.key()).get_string().append(piece.value().get_string());
}

}  // namespace

void Accumulator::add(const ChatChunk& chunk) {
  if (completion_.choices.empty()) last_ = ChatChunk();  // The completion may have been moved out.
  if (!add_if_like_last(chunk)) merge(chunk);
}

[[gnu::flatten]] bool Accumulator::add_if_like_last(const ChatChunk& chunk) {
  if (!is_last_text_ || !ChunkAccess::share_all_but_choice(chunk, last_)) return false;
  const ChoiceDelta& delta = chunk.choices().front();
  const ChoiceDelta& last = last_.choices().front();
  const bool is_alike = last_series_ == 0 ? ChunkAccess::share_all_but_text(delta, last)
                                          : ChunkAccess::mirror_series(delta) == last_series_;
  const bool is_reasoning = last.content().empty();
  if (!is_alike || delta.index() != last.index() || delta.content().empty() != is_reasoning)
    return false;
  const std::string_view text = is_reasoning ? delta.reasoning() : delta.content();
  const std::size_t size =
      text.size() +
      (last_series_ == 0 ? 0 : ChunkAccess::mirror(delta).value().get_string().size());
  if (size > max_bytes_ - bytes_) return false;
  Message& message =
      std::ranges::lower_bound(completion_.choices, delta.index(), {}, &Choice::index)->message;
  (is_reasoning ? message.reasoning : message.content) += text;
  if (last_series_ != 0) append_mirror(message.extra, delta);
  bytes_ += size;
  return true;
}

void Accumulator::merge(const ChatChunk& chunk) {
  std::vector<Choice>& choices = completion_.choices;
  const auto place = [&](int index) {
    return std::ranges::lower_bound(choices, index, {}, &Choice::index);
  };
  const auto find = [&](int index) {
    const auto found = place(index);
    return found != choices.end() && found->index == index ? &*found : nullptr;
  };

  const bool has_new_extra = !chunk.extra().empty() && &chunk.extra() != &last_.extra();
  std::size_t bytes = bytes_;
  if (has_new_extra) bytes += weight_beyond(chunk.extra(), completion_.extra);
  if (const std::optional<Usage>& usage = chunk.usage()) {
    bytes += completion_.usage ? weight_beyond(usage->extra, completion_.usage->extra)
                               : weight_of(usage->extra);
  }
  for (const ChoiceDelta& delta : chunk.choices()) {
    check_call_indexes(delta, find(delta.index()));
    bytes += weight(delta, find(delta.index()));
  }
  if (bytes > max_bytes_) throw limit_error("the answer", "answer_bytes", max_bytes_);
  bytes_ = bytes;

  if (completion_.id.empty()) completion_.id = chunk.id();
  if (completion_.model.empty()) completion_.model = chunk.model();
  if (completion_.created == 0) completion_.created = chunk.created();
  if (has_new_extra) replace_members(completion_.extra, chunk.extra());
  values::take_report(completion_.usage, chunk.usage());
  for (const ChoiceDelta& delta : chunk.choices()) {
    Choice* choice = find(delta.index());
    if (choice == nullptr) choice = &*choices.emplace(place(delta.index()));
    choice->index = delta.index();
    merge_choice(*choice, delta);
  }
  // To hold a chunk makes a decoder copy what it changes in the next, so only a useful part is
  // kept.
  is_last_text_ = only_text_adds_up(chunk);
  if (is_last_text_) {
    last_ = chunk;
    ChoiceDelta& delta = last_.edit_choices().front();
    last_series_ = ChunkAccess::mirror_series(delta);
    if (last_series_ != 0) delta = ChoiceDelta(delta.index()).set_content(delta.content());
  } else if (has_new_extra) {
    (last_ = chunk).set_choices({});
  }
}

}  // namespace cochat
