#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/client.hpp>
#include <cochat/message.hpp>
#include <cochat/tool.hpp>
#include <cochat/tool_event.hpp>
#include <cochat/typed.hpp>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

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

  /// The most times that the model is asked, counting broken tries but no summaries. If the last
  /// answer still calls tools, they run, and then the loop throws an `Error` of kind `limit`;
  /// another loop can go on from there.
  int max_rounds = 10;
  /// The options of each call to the model. Its stop token cancels the whole loop.
  CallOptions call;
  /// If set, the loop has the model summarise old rounds when a request would have this many
  /// tokens, or is refused as too long. It also cuts a result that cannot fit. The chat keeps every
  /// message: see `Message::is_summary` and `Message::sent_bytes`.
  std::optional<std::int64_t> compact_at;
  /// Whether a round that breaks after some of its text is asked again too. Set it if you can take
  /// that text back at a `ToolEvent::retry()`.
  bool retry_after_text = false;
  /// The prices for `ToolEvent::spent()`. If it is null, they are the built-in ones.
  std::shared_ptr<const PriceTable> prices;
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

/// Lets the model call `tools` until it has an answer. The loop sends `*chat` with `tools` beside
/// its own, runs the calls in the answer, sends the results back in order, and repeats until an
/// answer calls nothing or is cut off. The calls run concurrently unless `parallel_tool_calls` is
/// false. Those of an answer that is cut off or broken never run. `tool_choice` holds for the first
/// answer only.
///
/// A stream that breaks before any content, refusal or server tool is asked again as a new round,
/// as often as `CallOptions::max_retries` says, or else an HTTP client's, or else twice. A handler
/// that throws an `Error` of kind `quota`, `budget` or `cancelled` ends the loop with it.
///
/// The loop adds to `chat->messages`, on its own executor, and keeps them fit to be sent at every
/// moment: partial text and finished results are there, half-received calls are not, and a call
/// that has not finished has a result that says so. Read them at any time on that executor. Change
/// them only in `before_round`, or after the loop has ended or been destroyed: at any other change
/// the loop starts nothing more, and throws an `Error` of kind `invalid_request`.
///
/// Handlers go on while the consumer has the result or the progress of another call, but the
/// messages do not change until the next pull.
/// @executor It starts at the first pull, and runs on the executor of that pull.
/// @cancellation Terminal cancellation of a pull ends it, and so does cancelling or destroying the
/// generator. Every running handler but an exclusive one gets a terminal cancellation, and the pull
/// completes once they have all ended.
async_generator<ToolEvent> run_tools(Client client, std::shared_ptr<ChatRequest> chat,
                                     std::vector<Tool> tools,
                                     ToolLoopOptions options = ToolLoopOptions());

/// Pulls a tool loop to its end, and gives that. Throws what the loop throws.
/// @runs_when_awaited
boost::asio::awaitable<LoopEnd> collect(async_generator<ToolEvent> events);

/// Runs a tool loop inside the handler of `call`. The outer loop yields its events as the progress
/// of that call, and adds what it spends to its own total. It has only the `options` that you pass.
/// @runs_when_awaited
boost::asio::awaitable<LoopEnd> run_sub_agent(ToolContext call, Client client,
                                              std::shared_ptr<ChatRequest> chat,
                                              std::vector<Tool> tools,
                                              ToolLoopOptions options = ToolLoopOptions());

/// The `T` that a loop answered with. Throws an `OutputError`.
template <class T>
T answer_as(const LoopEnd& end) {
  end.text();
  return answer_as<T>(end.last);
}

namespace detail {
/// Runs a loop with `format` in place of the chat's own.
boost::asio::awaitable<LoopEnd> run_with_format(Client client, std::shared_ptr<ChatRequest> chat,
                                                std::vector<Tool> tools, ToolLoopOptions options,
                                                ResponseFormat format);
}  // namespace detail

// GCC warns of a coroutine's frame that holds a type from the user's unnamed namespace.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

/// Runs a tool loop that asks for a `T`, in place of the chat's own `response_format`, and gives
/// the last round's answer. Throws what the loop throws, or an `OutputError`.
/// @runs_when_awaited
template <class T>
boost::asio::awaitable<T> complete_as(Client client, std::shared_ptr<ChatRequest> chat,
                                      std::vector<Tool> tools,
                                      ToolLoopOptions options = ToolLoopOptions()) {
  const LoopEnd end =
      co_await detail::run_with_format(std::move(client), std::move(chat), std::move(tools),
                                       std::move(options), response_format_of<T>());
  co_return answer_as<T>(end);
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

/// The calls that still wait for approval, if `chat` ends with their answer and its results. A call
/// is marked as pending by the text of its result, so the mark survives any way of saving the
/// messages.
std::vector<ToolCall> pending_calls(const ChatRequest& chat);

/// Turns a tool loop into one answer. That has its text, reasoning, refusals and citations, with a
/// blank line between the texts of two rounds, and then one finish reason and the loop's whole
/// usage. Citations' offsets count in the joined text, and text that is taken back is followed by
/// an item that `is_withdrawn`. A loop that fails gives the usage so far before it throws.
///
/// Only an answer ends with `stop`. Every other reason has `ended_early()`: that of a reply which
/// was cut off, `content_filter` for a refusal, "empty_reply" or "pending_approval".
/// @runs_when_pulled
async_generator<ChatChunk> to_chunks(async_generator<ToolEvent> events);

}  // namespace cochat
