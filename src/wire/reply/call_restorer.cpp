#include "wire/reply/call_restorer.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/json_access.hpp"

namespace cochat::wire {

std::vector<ToolCallDelta> CallRestorer::restore(std::span<const ToolCallDelta> pieces,
                                                 bool is_last) {
  if (tools_->empty()) return {pieces.begin(), pieces.end()};
  std::vector<ToolCallDelta> restored;
  const auto release = [&](int index, Call& call) {
    ToolCallDelta rest(index, "", "", "");
    restore(call, rest, is_last || !call.name.empty(), is_last);
    if (rest != ToolCallDelta(index, "", "", "")) restored.push_back(std::move(rest));
  };
  for (ToolCallDelta piece : pieces) {
    // A call with no arguments shows that its name is whole only when the next one begins.
    if (!calls_.empty() && !calls_.contains(piece.index))
      release(calls_.rbegin()->first, calls_.rbegin()->second);
    restore(calls_[piece.index], piece, false, false);
    restored.push_back(std::move(piece));
  }
  if (is_last) {
    for (auto& [index, call] : calls_) release(index, call);
  }
  return restored;
}

/// A name may come in pieces before the arguments, or whole after some of them.
void CallRestorer::restore(Call& call, ToolCallDelta& piece, bool has_whole_name,
                           bool is_last) const {
  if (!call.is_known) {
    call.name += std::exchange(piece.name, {});
    call.arguments += std::exchange(piece.arguments, {});
    const auto next = tools_->lower_bound(call.name);
    const bool may_be_own = next != tools_->end() && next->first.starts_with(call.name);
    if (may_be_own && !has_whole_name && (call.name.empty() || call.arguments.empty())) return;
    name(call, piece);
  }
  if (!call.input) return;
  std::string input = call.input->add(std::exchange(piece.arguments, {}));
  if (is_last) input += call.input->take_rest();
  if (!input.empty()) object_in(piece.extra["custom"])["input"] = input;
}

void CallRestorer::name(Call& call, ToolCallDelta& piece) const {
  call.is_known = true;
  piece.name = std::exchange(call.name, {});
  piece.arguments = std::exchange(call.arguments, {});
  const auto own = tools_->find(piece.name);
  if (own == tools_->end()) return;
  const OwnTool& tool = own->second;
  piece.name = tool.name;
  if (!tool.space.empty()) piece.extra["namespace"] = tool.space;
  if (tool.kind == OwnTool::search) piece.extra["type"] = "tool_search";
  if (tool.kind != OwnTool::custom) return;
  piece.extra["type"] = "custom";
  piece.extra["custom"] = json::object{{"name", std::exchange(piece.name, {})}, {"input", ""}};
  call.input.emplace();
}

void CallRestorer::forget_last() {
  if (!calls_.empty()) calls_.erase(std::prev(calls_.end()));
}

void CallRestorer::check_inputs() const {
  for (const auto& [index, call] : calls_) {
    if (!call.input || call.input->is_sound()) continue;
    throw with_detail(
        reply_error("the model's call of a custom tool is not valid JSON, so its input "
                    "may be cut: do not run it"),
        &ErrorDetails::fault, Fault::request);
  }
}

std::size_t CallRestorer::held_bytes() const noexcept {
  std::size_t bytes = 0;
  for (const auto& [index, call] : calls_)
    bytes += call.name.size() + call.arguments.size() + (call.input ? call.input->held_bytes() : 0);
  return bytes;
}

}  // namespace cochat::wire
