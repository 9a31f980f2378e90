#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cochat/async_generator.hpp>
#include <cochat/backend.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/config.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/options.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

namespace detail {
struct ClientAccess;
}

/// A handle to a server or any other backend. Copies share it, and its connections.
///
/// A client belongs to one `io_context`, which must outlive it and its streams. Calls may be made
/// from any threads at once, with or without strands, and on other contexts too. Each call keeps
/// what it needs alive, so the client may be destroyed first. Calls fail by throwing `Error`, and
/// stop on terminal cancellation. A client that was moved from throws `std::logic_error`.
class Client {
 public:
  /// A client of an OpenAI-compatible server. It connects on first use. Throws an `Error` of kind
  /// `invalid_request` that names a bad setting.
  Client(const boost::asio::any_io_executor& executor, ClientConfig config);
  /// A client of any backend. `observer` is told of every call.
  explicit Client(std::shared_ptr<Backend> backend, Observer observer = Observer());

  /// Streams an answer. Nothing is sent before the first pull, and the socket is read only when
  /// the consumer asks. The stream ends normally only when the answer is complete. Destroying or
  /// cancelling it closes the connection, so that the server stops generating.
  /// @runs_when_pulled
  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options = CallOptions()) const;
  /// Asks for a whole answer, not streamed.
  /// @runs_when_awaited
  boost::asio::awaitable<ChatCompletion> complete(ChatRequest request,
                                                  CallOptions options = CallOptions()) const;
  /// Turns texts into vectors. A long list takes several concurrent requests, each with its own
  /// retries and all under one total timeout. `Api::messages` has no embeddings, so there it throws
  /// an `Error` of kind `invalid_request`.
  /// @runs_when_awaited
  boost::asio::awaitable<Embeddings> embed(EmbedRequest request,
                                           CallOptions options = CallOptions()) const;
  /// Does what `embed()` does, but gives each request's vectors as they come, in any order. After a
  /// failure it sends nothing more, gives the parts that were in flight, and then throws.
  /// @runs_when_pulled
  async_generator<Embeddings> embed_parts(EmbedRequest request,
                                          CallOptions options = CallOptions()) const;
  /// Lists the server's models. Of the observers' callbacks, only `on_wire` is called.
  /// @runs_when_awaited
  boost::asio::awaitable<std::vector<ModelInfo>> list_models(
      CallOptions options = CallOptions()) const;
  /// Counts the tokens of a request's input. A server of `Api::messages` or `Api::gemini` is asked.
  /// For any other the count is an estimate that errs high. Of the observers' callbacks, only
  /// `on_wire` is called.
  /// @runs_when_awaited
  boost::asio::awaitable<std::int64_t> count_tokens(ChatRequest request,
                                                    CallOptions options = CallOptions()) const;
  /// Connects in advance, so that this many calls can start without a handshake.
  /// @runs_when_awaited
  boost::asio::awaitable<void> warm_up(std::size_t calls = 1) const;

  /// Does what `complete()` does without throwing, for any completion token. The signature is
  /// `void(boost::system::error_code, ChatCompletion)`. The code compares equal to the `ErrorKind`,
  /// and the result is empty after a failure.
  /// @runs_with_token
  template <class Token>
  auto async_complete(const boost::asio::any_io_executor& executor, ChatRequest request,
                      CallOptions options, Token&& token) const {
    return initiate<ChatCompletion>(executor, request, options, nullptr,
                                    std::forward<Token>(token));
  }
  /// Works as the other overload does, and also gives the `Error`. Just before the handler runs,
  /// `error` is set to the whole failure, or is reset after a success.
  /// @runs_with_token
  template <class Token>
  auto async_complete(const boost::asio::any_io_executor& executor, ChatRequest request,
                      CallOptions options, std::optional<Error>& error, Token&& token) const {
    return initiate<ChatCompletion>(executor, request, options, &error, std::forward<Token>(token));
  }

  /// Does what `embed()` does without throwing, for any completion token. The signature is
  /// `void(boost::system::error_code, Embeddings)`. The code compares equal to the `ErrorKind`, and
  /// the result is empty after a failure.
  /// @runs_with_token
  template <class Token>
  auto async_embed(const boost::asio::any_io_executor& executor, EmbedRequest request,
                   CallOptions options, Token&& token) const {
    return initiate<Embeddings>(executor, request, options, nullptr, std::forward<Token>(token));
  }
  /// Works as the other overload does, and also gives the `Error`. Just before the handler runs,
  /// `error` is set to the whole failure, or is reset after a success.
  /// @runs_with_token
  template <class Token>
  auto async_embed(const boost::asio::any_io_executor& executor, EmbedRequest request,
                   CallOptions options, std::optional<Error>& error, Token&& token) const {
    return initiate<Embeddings>(executor, request, options, &error, std::forward<Token>(token));
  }

 private:
  friend detail::ClientAccess;

  const std::shared_ptr<Backend>& backend() const;
  /// A call with its observers and stop token. It moves from the arguments.
  template <class T, class Request>
  async_generator<T> call(Request& request, CallOptions& options) const;
  /// The result of `complete()` or `embed()` as the one item of a generator. These move from the
  /// arguments too.
  async_generator<ChatCompletion> as_generator(ChatRequest& request, CallOptions& options) const;
  async_generator<Embeddings> as_generator(EmbedRequest& request, CallOptions& options) const;

  template <class Result, class Request, class Token>
  auto initiate(const boost::asio::any_io_executor& executor, Request& request,
                CallOptions& options, std::optional<Error>* error, Token&& token) const {
    auto source = [client = *this, request = std::move(request),
                   options = std::move(options)]() mutable {
      return detail::GeneratorAccess::release(client.as_generator(request, options));
    };
    return detail::initiate_pull<Result, detail::WithResult<Result>>(
        executor, std::move(source), error, std::forward<Token>(token));
  }

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Observer> observer_;
  std::optional<std::chrono::milliseconds> total_timeout_;  // For a wrapper, whose wait counts too.
  std::string model_;                                       // For observers.
  std::string address_;  // An HTTP client's "host:port", for a router.
  int max_retries_ = 2;  // For a tool loop, which asks again when the client no longer may.
  std::size_t answer_bytes_ = SIZE_MAX;                      // For all the parts of an embedding.
  std::shared_ptr<const std::vector<std::string>> secrets_;  // For a recording to leave out.
};

/// Pulls `stream` to its end and merges its chunks. Throws what the stream throws; to keep the
/// partial answer of a failed stream, loop over it with an `Accumulator`.
/// @runs_when_awaited
boost::asio::awaitable<ChatCompletion> collect(async_generator<ChatChunk> stream);

}  // namespace cochat
