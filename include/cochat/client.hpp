#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cochat/async_generator.hpp>
#include <cochat/backend.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/config.hpp>
#include <cochat/options.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <memory>
#include <vector>

namespace cochat {

/// A handle to a server or any other backend. Copies share it, and its connections.
///
/// A client belongs to one `io_context`, which must outlive it and its streams. It may be used
/// from all of that context's threads at once. Each call keeps what it needs alive, so the client
/// may be destroyed first. Calls fail by throwing `Error`, and stop on terminal cancellation.
class Client {
 public:
  /// A client of an OpenAI-compatible server. It connects on first use. Throws an `Error` of kind
  /// `invalid_request` that names a bad setting.
  Client(const boost::asio::any_io_executor& executor, ClientConfig config);
  /// A client of any backend. `observer` hears of every call.
  explicit Client(std::shared_ptr<Backend> backend, Observer observer = Observer());

  /// Streams an answer. Nothing is sent before the first pull, and the socket is read only when
  /// the consumer asks. The stream ends normally only when the answer is complete. Destroying or
  /// cancelling it closes the connection, so that the server stops generating.
  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options = CallOptions()) const;
  /// Asks for a whole answer, not streamed.
  boost::asio::awaitable<ChatCompletion> complete(ChatRequest request,
                                                  CallOptions options = CallOptions()) const;
  /// Lists the server's models. Observers do not hear of it.
  boost::asio::awaitable<std::vector<ModelInfo>> list_models(
      CallOptions options = CallOptions()) const;
  /// Connects in advance, so that this many calls can start without a handshake.
  boost::asio::awaitable<void> warm_up(std::size_t calls = 1) const;

 private:
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Observer> observer_;
};

/// Pulls `stream` to its end and merges its chunks. Throws what the stream throws; to keep the
/// partial answer of a failed stream, loop over it with an `Accumulator`.
boost::asio::awaitable<ChatCompletion> collect(async_generator<ChatChunk> stream);

}  // namespace cochat
