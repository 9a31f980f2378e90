#pragma once

#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/model_info.hpp>
#include <cochat/options.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

/// A source of answers. Derive from it, and use it through a `Client`, which keeps it alive during
/// each call, watches the stop token, and tells observers of the start, output, usage and the end.
/// A backend itself reports only `on_attempt`, `on_wire`, `on_response`, `on_retry` and `on_adapt`
/// to `options.observer`, and only if it has such events and those callbacks are set. A backend
/// that calls other clients passes that observer on. If the client is shared between threads, so is
/// the backend. Failures are thrown as `Error`.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Streams an answer. It must do nothing before the first pull, and end normally only when the
  /// answer is complete.
  /// @runs_when_pulled
  virtual async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) = 0;
  /// Gives a whole answer. By default it collects `stream()`.
  /// @runs_when_awaited
  virtual boost::asio::awaitable<ChatCompletion> complete(ChatRequest request, CallOptions options);
  /// Lists the models. By default there are none.
  /// @runs_when_awaited
  virtual boost::asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options);
  /// Gets ready for this many calls at once. By default it does nothing.
  /// @runs_when_awaited
  virtual boost::asio::awaitable<void> warm_up(std::size_t calls);
  /// Gives a vector for each text. A `Client` calls it for each part of a long list, several at
  /// once. By default it throws an `Error` of kind `invalid_request`.
  /// @runs_when_awaited
  virtual boost::asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options);
  /// Counts the tokens of a request's input. By default it gives an estimate that errs high.
  /// @runs_when_awaited
  virtual boost::asio::awaitable<std::int64_t> count_tokens(ChatRequest request,
                                                            CallOptions options);
};

}  // namespace cochat
