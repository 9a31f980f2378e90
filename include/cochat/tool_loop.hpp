#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/client.hpp>
#include <cochat/message.hpp>
#include <cochat/tool.hpp>
#include <exception>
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

/// One step of a tool loop. At most one of the three pointers is not null; later releases may add
/// other steps. They are valid until the event is moved or destroyed.
class ToolEvent {
 public:
  /// Makes an event that holds a chunk, a call or a result.
  ToolEvent(int round, std::variant<ChatChunk, ToolCall, ToolResult> step);

  /// Which of the model's answers it belongs to, from 1, or 0 for a pending call that was taken
  /// over from an earlier loop.
  int round() const noexcept { return round_; }
  /// A chunk of that answer.
  const ChatChunk* chunk() const noexcept { return std::get_if<ChatChunk>(&step_); }
  /// A whole call that is about to run. It never does if the loop is not pulled again.
  const ToolCall* call() const noexcept { return std::get_if<ToolCall>(&step_); }
  /// A call that has run, or was denied.
  const ToolResult* result() const noexcept { return std::get_if<ToolResult>(&step_); }

 private:
  int round_;
  std::variant<ChatChunk, ToolCall, ToolResult> step_;
};

/// The answer to whether a tool call may run.
class Approval {
 public:
  /// The kinds of answer.
  enum Verdict {
    postponed,  ///< The call stays pending.
    allowed,    ///< The call runs.
    denied,     ///< The call does not run.
  };

  /// The same as `postpone()`.
  Approval() = default;
  /// The call runs.
  static Approval allow() { return {allowed, ""}; }
  /// The call does not run. The model hears so, with `reason`, and the loop goes on.
  static Approval deny(std::string reason = "") { return {denied, std::move(reason)}; }
  /// The call stays pending. The loop ends once the calls that would run beside it have run.
  static Approval postpone() { return {}; }

  /// The kind of answer.
  Verdict verdict() const noexcept { return verdict_; }
  /// Why the call was denied.
  const std::string& reason() const noexcept { return reason_; }

 private:
  Approval(Verdict verdict, std::string reason) : verdict_(verdict), reason_(std::move(reason)) {}

  Verdict verdict_ = postponed;
  std::string reason_;
};

/// How a tool loop runs. Its functions run on the loop's executor, and what they throw ends the
/// loop. A cancel reaches those that are awaited as terminal cancellation.
struct ToolLoopOptions {
  ToolLoopOptions() = default;

  /// The most times that the model is asked. If the last answer still calls tools, they run, and
  /// then the loop throws an `Error` of kind `limit`; another loop can go on from there.
  int max_rounds = 10;
  /// The options of each call to the model. Its stop token cancels the whole loop.
  CallOptions call;
  /// If set, each answer passes through this stage, such as `split_think_tags`.
  std::function<async_generator<ChatChunk>(async_generator<ChatChunk>)> stage;
  /// If set, it is asked before each call whose tool exists and whose arguments fit, one call at a
  /// time. A call is pending until it is denied or its `ToolEvent::call()` event is due. Only a
  /// loop that has `approve` takes over the `pending_calls()` of an earlier one.
  std::function<boost::asio::awaitable<Approval>(const ToolCall&)> approve;
  /// If set, it is awaited before each request, with the number of that round. It may change the
  /// chat and the loop's tools. A `tool_choice` that it changes holds until it changes it again.
  std::function<boost::asio::awaitable<void>(int round, ChatRequest& chat,
                                             std::vector<Tool>& tools)>
      before_round;
  /// Gives the whole text that the model is sent when a handler throws. By default, it hears the
  /// text of a `ToolError`, and of any other exception only that the tool failed.
  std::function<std::string(const ToolCall&, std::exception_ptr)> describe_error;
};

/// Lets the model call `tools` until it has an answer. The loop sends `*chat` with `tools` in place
/// of its own, runs the calls in the answer concurrently, sends the results back in order, and
/// repeats until an answer calls nothing or is cut off. The calls of an answer that is cut off or
/// broken never run. `tool_choice` holds for the first round only.
///
/// The loop appends to `chat->messages`, on its own executor, and keeps them fit to be sent at
/// every moment: partial text and finished results are there, half-received calls are not, and a
/// call that has not finished has a result that says so. Read them at any time on that executor.
/// Change them only in `before_round`, or after the loop has ended or been destroyed: at any other
/// change the loop starts nothing more, and throws an `Error` of kind `invalid_request`.
///
/// Handlers run only while a pull waits.
/// @executor It starts at the first pull, and runs on the executor of that pull.
/// @cancellation Terminal cancellation of a pull ends it, and so does cancelling or destroying the
/// generator. Every running handler but an exclusive one gets a terminal cancellation, and the pull
/// completes once they have all ended.
async_generator<ToolEvent> run_tools(Client client, std::shared_ptr<ChatRequest> chat,
                                     std::vector<Tool> tools,
                                     ToolLoopOptions options = ToolLoopOptions());

/// The calls that still wait for approval, if `chat` ends with their answer and its results. A call
/// is marked as pending by the text of its result, so the mark survives any way of saving the
/// messages.
std::vector<ToolCall> pending_calls(const ChatRequest& chat);

/// Turns a tool loop into one answer. That has its text, reasoning, refusals and citations, with a
/// blank line between the texts of two rounds, and then one finish reason and the sum of the
/// rounds' usage. Citations' offsets count in the joined text. A loop that fails gives the usage so
/// far before it throws. One that postpones a call ends with a plain `stop`, so check
/// `pending_calls()`.
/// @runs_when_pulled
async_generator<ChatChunk> to_chunks(async_generator<ToolEvent> events);

}  // namespace cochat
