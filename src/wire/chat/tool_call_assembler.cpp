#include "wire/chat/tool_call_assembler.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/json_access.hpp"

namespace cochat::wire::chat {
namespace {

std::string_view custom_name_in(const ToolCallDelta& piece) {
  return text_of(member(member(piece.extra, "custom"), "name"));
}

}  // namespace

/// The call that `piece` continues, or none if it starts one.
std::optional<std::size_t> ToolCallAssembler::find(std::optional<std::int64_t> wire_index,
                                                   const ToolCallDelta& piece) const {
  std::optional<std::size_t> latest;
  std::optional<std::size_t> same_id;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    if (wire_index && calls_[i].wire_index != wire_index) continue;
    if (!piece.id.empty() && calls_[i].id == piece.id) same_id = i;
    if (latest != current_) latest = i;
  }
  if (same_id) latest = same_id;
  if (piece.name.empty() && custom_name_in(piece).empty()) {
    return piece.id.empty() ? find_unnamed(latest, piece.arguments) : latest;
  }
  if (!latest) return latest;

  const Call& call = calls_[*latest];
  const bool is_over = call.arguments.is_whole() && !call.name.empty();
  if (!piece.id.empty() && !same_id) return is_over || !call.id.empty() ? std::nullopt : latest;
  if (!is_over) return latest;
  if (!trimmed(piece.arguments).starts_with('{')) {
    return wire_index || same_id ? latest : std::nullopt;
  }
  const bool is_same_call = piece.name == call.name && (call.arguments.is_repeat(piece.arguments) ||
                                                        call.arguments.is_holding_placeholder());
  return is_same_call ? latest : std::nullopt;
}

/// The same for a piece with no name and no id, whose index says `latest`.
std::optional<std::size_t> ToolCallAssembler::find_unnamed(std::optional<std::size_t> latest,
                                                           std::string_view arguments) const {
  if (calls_.empty()) return latest;
  const auto can_take = [&](std::size_t index) {
    const ArgumentJoiner& held = calls_[index].arguments;
    return !held.is_whole() || held.is_holding_placeholder() || held.is_repeat(arguments) ||
           trimmed(arguments).empty();
  };
  if (latest && can_take(*latest)) return latest;
  return can_take(current_) ? current_ : latest;
}

void ToolCallAssembler::place(std::optional<std::int64_t> wire_index, bool is_whole,
                              ToolCallDelta&& piece, const Limits& limits,
                              std::vector<ToolCallDelta>& out) {
  if (wire_index < 0) wire_index.reset();
  const std::optional<std::size_t> found = is_whole ? std::nullopt : find(wire_index, piece);
  if (!found) {
    if (calls_.size() >= limits.tool_calls) {
      throw tool_calls_error(limits.tool_calls);
    }
    // OpenAI's SDKs parse a call as soon as the next one begins.
    if (!calls_.empty() && calls_[current_].began_bare &&
        calls_[current_].arguments.is_holding_placeholder()) {
      release(current_, limits, out);
    }
    calls_.emplace_back().wire_index = wire_index;
    calls_.back().began_bare = piece.arguments.empty();
  }
  current_ = found.value_or(calls_.size() - 1);
  Call& call = calls_[current_];
  if (call.id.empty()) {
    call.id = piece.id;
  } else {
    piece.id.clear();
  }
  if (piece.name == call.name) piece.name.clear();
  call.name += piece.name;
  label_bytes_ += piece.id.size() + piece.name.size();
  if (call.name.size() > limits.event_bytes) {
    throw limit_error("a tool's name", "event_bytes", limits.event_bytes);
  }
  if (!is_whole) {
    held_bytes_ -= call.arguments.held_bytes();
    call.arguments.add(piece.arguments, limits);
    held_bytes_ += call.arguments.held_bytes();
  }
  if (held_bytes_ / 2 > limits.event_bytes) {
    throw limit_error("a choice's repeated arguments", "event_bytes", limits.event_bytes);
  }
  piece.index = static_cast<int>(current_);
  out.push_back(std::move(piece));
}

std::vector<ToolCallDelta> ToolCallAssembler::finish(const Limits& limits) {
  std::vector<ToolCallDelta> pieces;
  for (std::size_t i = 0; i < calls_.size() && held_bytes_ > 0; ++i) release(i, limits, pieces);
  return pieces;
}

bool ToolCallAssembler::is_open() const noexcept {
  return std::ranges::any_of(calls_, &ArgumentJoiner::is_open, &Call::arguments);
}

void ToolCallAssembler::release(std::size_t index, const Limits& limits,
                                std::vector<ToolCallDelta>& out) {
  held_bytes_ -= calls_[index].arguments.held_bytes();
  std::string rest = calls_[index].arguments.finish(limits);
  if (!rest.empty()) out.emplace_back(static_cast<int>(index), "", "", std::move(rest));
}

}  // namespace cochat::wire::chat
