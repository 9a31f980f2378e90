#pragma once

#include <cochat/message.hpp>
#include <memory>
#include <string>
#include <utility>

namespace cochat {

namespace detail {
struct CallChannel;
struct ToolAccess;
}  // namespace detail

/// A call as its handler gets it, with a way back to the loop that runs it. A copy may be kept, and
/// does nothing once the call has ended.
class ToolContext : public ToolCall {
 public:
  /// The context of a call that no loop runs.
  explicit ToolContext(ToolCall call) : ToolCall(std::move(call)) {}

  /// Has the loop yield `text` as a `ToolEvent::progress()`. The model is not told. It never waits,
  /// and any thread may call it. If 64 reports of the call wait for the consumer, it replaces the
  /// last of them.
  void report(std::string text) const;
  /// Stops the call's timeouts for as long as the result is kept, as while a person is asked. Any
  /// thread may call it.
  [[nodiscard]] std::shared_ptr<void> pause_timeouts() const;

 private:
  friend detail::ToolAccess;

  std::weak_ptr<detail::CallChannel> channel_;
};

}  // namespace cochat
