#include <cochat/tool_event.hpp>

namespace cochat {

ToolEvent::ToolEvent(int round, Step step) : round_(round) {
  if (ChatChunk* chunk = std::get_if<ChatChunk>(&step)) {
    chunk_ = std::move(*chunk);
  } else {
    other_ = std::make_shared<const Step>(std::move(step));
  }
}

const ToolCall* ToolEvent::call() const noexcept { return std::get_if<ToolCall>(other_.get()); }
const ToolResult* ToolEvent::result() const noexcept {
  return std::get_if<ToolResult>(other_.get());
}
const ToolProgress* ToolEvent::progress() const noexcept {
  return std::get_if<ToolProgress>(other_.get());
}
const RetryInfo* ToolEvent::retry() const noexcept { return std::get_if<RetryInfo>(other_.get()); }
const SummaryInfo* ToolEvent::summary() const noexcept {
  return std::get_if<SummaryInfo>(other_.get());
}
const Spending* ToolEvent::spent() const noexcept { return std::get_if<Spending>(other_.get()); }
const LoopEnd* ToolEvent::end() const noexcept { return std::get_if<LoopEnd>(other_.get()); }

}  // namespace cochat
