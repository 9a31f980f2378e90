#pragma once

#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/cost.hpp>
#include <cochat/message.hpp>
#include <cochat/observer.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace cochat {

class ToolEvent;

/// What became of a tool call.
struct ToolResult {
  ToolResult() = default;
  /// Sets the members of the same names.
  ToolResult(ToolCall call, std::string content, bool is_error = false)
      : call(std::move(call)), content(std::move(content)), is_error(is_error) {}

  ToolCall call;          ///< The call.
  std::string content;    ///< The text that goes back to the model. Images are in the transcript.
  bool is_error = false;  ///< The call was bad or denied, or the handler threw or timed out.
  std::exception_ptr exception;  ///< What the handler threw, or null.

  /// Compares all but the exception.
  bool operator==(const ToolResult& other) const {
    return call == other.call && content == other.content && is_error == other.is_error;
  }
};

/// News of a call that is running: a handler's report, or a step of its sub-agent.
struct ToolProgress {
  ToolProgress() = default;

  ToolCall call;                           ///< The call.
  std::string text;                        ///< What `ToolContext::report()` was given, or empty.
  std::shared_ptr<const ToolEvent> event;  ///< An event of `run_sub_agent()`, or null.
};

/// News of a summary that a loop writes to save room.
struct SummaryInfo {
  /// Sets the member of the same name.
  explicit SummaryInfo(std::optional<std::string> text) : text(std::move(text)) {}

  /// Unset when the model begins it, and set once it is in the chat.
  std::optional<std::string> text;
};

/// How a tool loop ended.
struct LoopEnd {
  /// Why it ended. Later releases may add reasons.
  enum Reason {
    answered,  ///< The model gave a whole answer, and called nothing.
    empty,     ///< Its last reply had no text.
    cut_off,   ///< That reply ended early, as at the token limit. Its calls did not run.
    refused,   ///< The model or a content filter declined.
    pending,   ///< A call waits for approval: see `pending_calls()`.
  };

  LoopEnd() = default;

  /// The text of the answer. Throws an `OutputError` unless the reason is `answered`.
  std::string text() const;

  Reason reason = empty;  ///< Why it ended.
  ChatCompletion last;    ///< The model's last reply in this loop, whatever the reason.
  Spending spent;         ///< That of all rounds, broken tries, summaries and sub-agents.
};

/// The enumerator's name, such as "cut_off".
std::string_view to_string(LoopEnd::Reason reason) noexcept;

/// One step of a tool loop. At most one of the pointers is not null; later releases may add other
/// steps. They are valid until the event is moved or destroyed.
class ToolEvent {
 public:
  /// What an event holds.
  using Step = std::variant<ChatChunk, ToolCall, ToolResult, ToolProgress, RetryInfo, SummaryInfo,
                            Spending, LoopEnd>;

  /// Makes an event of that round.
  ToolEvent(int round, Step step);

  /// Which of the model's answers it belongs to, from 1, or 0 for a pending call that was taken
  /// over from an earlier loop.
  int round() const noexcept { return round_; }
  /// A chunk of that answer.
  const ChatChunk* chunk() const noexcept { return other_ ? nullptr : &chunk_; }
  /// A whole call that is about to run. It never does if the loop is not pulled again.
  const ToolCall* call() const noexcept;
  /// A call that has ended, or will not run.
  const ToolResult* result() const noexcept;
  /// News of a call that is running.
  const ToolProgress* progress() const noexcept;
  /// The round's stream broke, and the next round asks again. Discard this round's chunks.
  const RetryInfo* retry() const noexcept;
  /// A summary of old rounds begins or ends.
  const SummaryInfo* summary() const noexcept;
  /// The loop's total so far. It comes after each call to a model, even one that ends the loop with
  /// an error.
  const Spending* spent() const noexcept;
  /// The last event of every loop that does not throw.
  const LoopEnd* end() const noexcept;

 private:
  int round_;
  ChatChunk chunk_;
  std::shared_ptr<const Step> other_;  // A member that is a `Step` is slow to compile.
};

}  // namespace cochat
