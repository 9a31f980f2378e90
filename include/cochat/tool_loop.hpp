#pragma once

#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/client.hpp>
#include <cochat/message.hpp>
#include <cochat/tool.hpp>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace cochat {

/// What became of a tool call.
struct ToolResult {
  ToolResult() = default;
  ToolResult(ToolCall call, std::string content, bool is_error = false)
      : call(std::move(call)), content(std::move(content)), is_error(is_error) {}

  ToolCall call;          ///< The call.
  std::string content;    ///< What goes back to the model.
  bool is_error = false;  ///< The tool is unknown, the arguments are bad, or the handler threw.

  bool operator==(const ToolResult&) const = default;
};

/// One step of a tool loop. At most one of the three pointers is not null; later releases may add
/// other steps. They are valid until the event is moved or destroyed.
class ToolEvent {
 public:
  /// An event with one of the three.
  ToolEvent(int round, std::variant<ChatChunk, ToolCall, ToolResult> step)
      : round_(round), step_(std::move(step)) {}

  /// Which of the model's answers it belongs to, from 1.
  int round() const noexcept { return round_; }
  /// A chunk of that answer.
  const ChatChunk* chunk() const noexcept { return std::get_if<ChatChunk>(&step_); }
  /// A whole call that is about to run. It never does if the loop is not pulled again.
  const ToolCall* call() const noexcept { return std::get_if<ToolCall>(&step_); }
  /// A call that has run.
  const ToolResult* result() const noexcept { return std::get_if<ToolResult>(&step_); }

 private:
  int round_;
  std::variant<ChatChunk, ToolCall, ToolResult> step_;
};

/// How a tool loop runs.
struct ToolLoopOptions {
  ToolLoopOptions() = default;

  /// How often the model is asked. If the last answer still calls tools, they run, and then the
  /// loop throws an `Error` of kind `limit`; another loop can go on from there.
  int max_rounds = 10;
  /// For each call to the model. Its stop token cancels the whole loop.
  CallOptions call;
  /// If set, each answer passes through this stage, such as `split_think_tags`.
  std::function<async_generator<ChatChunk>(async_generator<ChatChunk>)> stage;
};

/// Sends `*chat` with `tools` in place of its own, runs the calls in the answer concurrently, sends
/// the results back in order, and repeats until an answer calls nothing or is cut off. The calls of
/// an answer that is cut off or broken never run. `tool_choice` holds for the first round only.
///
/// The loop appends to `chat->messages`, on its own executor, and keeps them fit to be sent at
/// every moment: partial text and finished results are there, half-received calls are not, and a
/// call that has not finished has a result that says so. Read them at any time on that executor;
/// change them only after the loop has ended or been destroyed.
///
/// Handlers run only while a pull waits. A cancel reaches all but an exclusive one, and the pull
/// completes once they have ended.
async_generator<ToolEvent> run_tools(Client client, std::shared_ptr<ChatRequest> chat,
                                     std::vector<Tool> tools,
                                     ToolLoopOptions options = ToolLoopOptions());

/// A tool loop as one answer: its text, reasoning and refusals, with a blank line between the
/// texts of two rounds, and then one finish reason and the sum of the rounds' usage. A loop that
/// fails gives the usage so far before it throws.
async_generator<ChatChunk> to_chunks(async_generator<ToolEvent> events);

}  // namespace cochat
