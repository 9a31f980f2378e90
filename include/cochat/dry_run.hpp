#pragma once

#include <chrono>
#include <cochat/backend.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cochat {

namespace detail {
class DryRunPlayer;
}

/// Holds scripted replies back until it is released. Copies are the same gate.
class DryRunGate {
 public:
  /// A closed gate.
  DryRunGate();
  /// Lets every reply pass, now and later. It may be called from any thread.
  void release() const;

 private:
  friend detail::DryRunPlayer;
  struct State;
  std::shared_ptr<State> state_;
};

/// What a `DryRunBackend` does for one call, step by step. A word is a token, and each token is a
/// chunk. Tokens go to each of the request's `n` choices, and end at its `max_tokens`. A finish
/// reason and usage are added at the end, unless a `chunk()` step brought them.
class DryRunReply {
 public:
  /// An empty answer.
  DryRunReply() = default;
  /// An answer of this text.
  explicit DryRunReply(std::string_view words);

  /// Sends content.
  DryRunReply& text(std::string_view words);
  /// Sends reasoning.
  DryRunReply& reasoning(std::string_view words);
  /// Sends a refusal.
  DryRunReply& refusal(std::string_view words);
  /// Calls a tool with this JSON text. The call's id is made up, and the finish is `tool_calls`.
  DryRunReply& tool_call(std::string_view name, std::string_view arguments);
  /// Sends `chunk` once and as it is, whatever the request's `n` and `max_tokens`.
  DryRunReply& chunk(ChatChunk chunk);
  /// Waits this long.
  DryRunReply& delay(std::chrono::milliseconds time);
  /// Waits until `gate` is released.
  DryRunReply& hold(DryRunGate gate);
  /// Ends the call by throwing `error`.
  DryRunReply& fail(Error error);
  /// Sets the reason that the answer ends with.
  DryRunReply& finish(FinishReason reason);

 private:
  friend detail::DryRunPlayer;
  /// Text that becomes tokens as it is played. The name of a tool is one token.
  struct Words {
    enum Kind { content, reasoning, refusal, tool_name, arguments };
    Kind kind;
    std::string text;
    int call = 0;
  };
  using Step = std::variant<Words, ChatChunk, std::chrono::milliseconds, DryRunGate, Error>;

  std::vector<Step> steps_;
  FinishReason finish_;
  int tool_calls_ = 0;
};

/// How a `DryRunBackend` answers.
struct DryRunConfig {
  DryRunConfig() = default;

  /// The wait before the first token.
  std::chrono::milliseconds first_token_delay{0};
  /// The wait before each later token.
  std::chrono::milliseconds token_delay{0};
  /// The one model that is listed, and that answers requests which name none.
  std::string model = "dry-run";
  /// The replies to the first calls, in the order of their first pulls.
  std::vector<DryRunReply> script;
  /// Makes the reply to each call after those. If it is unset, `dry_run_reply()` does. With several
  /// threads it must be safe to call from all of them. If it throws, the call throws the same.
  std::function<DryRunReply(const ChatRequest&)> reply;
  /// Whether a chat call after the script's end fails, with an `Error` of kind `invalid_request`,
  /// so that a test notices a call too many. `reply` is then not used.
  bool strict = false;
  /// How many of the latest calls `DryRunBackend::calls()` keeps. With 0, a call frees its request
  /// once its reply is chosen, and tells `CallOptions::on_buffer` the size of that reply instead.
  std::size_t max_recorded_calls = 64;
};

/// The built-in reply, which depends on the request alone. It says that no model is answering and
/// quotes the last message, up to a `stop` text. It reasons if `reasoning_effort` is set, and
/// fills a `response_format` schema. It calls the tools that `tool_choice` demands or that the
/// user's last message names, with arguments from the JSON object or the words after the name.
DryRunReply dry_run_reply(const ChatRequest& request);

/// A call that a `DryRunBackend` got.
struct DryRunCall {
  DryRunCall() = default;

  ChatRequest request;             ///< What was asked.
  std::optional<Outcome> outcome;  ///< How it ended. Unset while it runs.
};

/// A backend that needs no socket and no model, for trying things offline and for tests. It may
/// be used from several threads at once.
class DryRunBackend : public Backend {
 public:
  /// A backend that has had no call yet.
  explicit DryRunBackend(DryRunConfig config = DryRunConfig());

  /// Plays the next reply. The timeouts and retries in `options` do not apply.
  /// @runs_when_pulled
  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override;
  /// Makes up vectors of length 1, with 256 dimensions by default and at most 16384. They depend on
  /// a text's words alone, and texts that share words are close. It takes no reply of the script,
  /// and is not among the `calls()`.
  /// @executor It runs on the executor of the coroutine that awaits it.
  /// @cancellation It never waits, so there is nothing to cancel.
  boost::asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override;
  /// Lists `DryRunConfig::model`.
  /// @executor It runs on the executor of the coroutine that awaits it.
  /// @cancellation It never waits, so there is nothing to cancel.
  boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override;

  /// The latest calls, oldest first. A call begins at its first pull.
  std::vector<DryRunCall> calls() const;
  /// How many calls have begun.
  std::size_t call_count() const;
  /// How many of them were cancelled.
  std::size_t cancelled_count() const;

 private:
  friend detail::DryRunPlayer;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cochat
