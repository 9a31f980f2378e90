#include "protocol/tool_call_assembler.hpp"

#include <utility>

#include "protocol/limit_error.hpp"

namespace cochat::protocol {

/// The call that `piece` continues, or none if it starts one.
std::optional<std::size_t> ToolCallAssembler::find(std::optional<std::int64_t> wire_index,
                                                   const ToolCallDelta& piece) const {
  std::optional<std::size_t> latest;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    if (wire_index && calls_[i].wire_index != wire_index) continue;
    if (!piece.id.empty() && calls_[i].id == piece.id) return i;
    if (latest != current_) latest = i;
  }
  if (!latest || piece.name.empty()) return latest;

  const Call& call = calls_[*latest];
  const bool is_over = call.has_whole_arguments() && !call.name.empty();
  // Under one index and with no id, appending these would give a wrong name and no JSON at all.
  const bool is_other_call = piece.name != call.name && piece.arguments.starts_with('{');
  const bool starts_another =
      piece.id.empty() ? is_over && (!wire_index || is_other_call) : is_over || !call.id.empty();
  return starts_another ? std::nullopt : latest;
}

void ToolCallAssembler::place(std::optional<std::int64_t> wire_index, bool is_whole,
                              ToolCallDelta& piece, const Limits& limits) {
  if (wire_index < 0) wire_index.reset();
  current_ = (is_whole ? std::nullopt : find(wire_index, piece)).value_or(calls_.size());
  if (current_ == calls_.size()) {
    if (calls_.size() >= limits.tool_calls) {
      throw limit_error("a choice's tool calls", "tool_calls", limits.tool_calls);
    }
    calls_.emplace_back().wire_index = wire_index;
  }
  Call& call = calls_[current_];
  piece.index = static_cast<int>(current_);
  if (call.id.empty()) {
    call.id = piece.id;
  } else {
    piece.id.clear();
  }
  if (piece.name == call.name) piece.name.clear();
  call.name += piece.name;
  if (call.name.size() > limits.event_bytes) {
    throw limit_error("a tool's name", "event_bytes", limits.event_bytes);
  }
  continue_arguments(piece.arguments);
}

void ToolCallAssembler::continue_arguments(std::string_view arguments) noexcept {
  Call& call = calls_[current_];
  for (const char c : arguments) {
    if (std::exchange(call.is_escaped, false)) continue;
    if (c == '"') {
      call.is_in_string = !call.is_in_string;
    } else if (call.is_in_string) {
      call.is_escaped = c == '\\';
    } else if (c == '{' || c == '[') {
      ++call.depth;
      call.has_opened = true;
    } else if (c == '}' || c == ']') {
      --call.depth;
    }
  }
}

}  // namespace cochat::protocol
