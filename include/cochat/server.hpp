#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <chrono>
#include <cochat/answer.hpp>
#include <cochat/client.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace cochat {

/// Bounds on what callers can make a server hold.
struct ServerLimits {
  ServerLimits() = default;

  std::size_t header_bytes = std::size_t{64} << 10;  ///< A request's head; beyond it, 431.
  std::size_t body_bytes = std::size_t{32} << 20;    ///< A request's body; beyond it, 413.
  std::size_t json_depth = 128;                      ///< Nesting in that body; beyond it, 400.
  std::size_t connections = 10'000;                  ///< Open at once; beyond it, 503.
  /// What the requests and answers of all calls may hold together. The call that would pass it
  /// fails with an error of kind `limit`.
  std::size_t memory_bytes = std::size_t{1} << 30;
  /// The time to send a whole request; beyond it, 408.
  std::chrono::milliseconds request_time = std::chrono::seconds(60);
  /// How long a connection is kept between requests.
  std::chrono::milliseconds idle_time = std::chrono::seconds(75);
};

/// One request that a server answered or refused. Only the message of `end.error`, in which a
/// provider may quote the request, can hold any of the prompt.
struct ServedCall {
  ServedCall() = default;

  std::string peer;        ///< The caller's address.
  std::string route;       ///< Such as "/v1/chat/completions"; empty for an unknown one.
  std::string model;       ///< The model that the caller asked for.
  std::string sent_model;  ///< The model that the backend was asked for.
  std::string request_id;  ///< The provider's id of the request, or empty.
  int status = 0;          ///< The response's HTTP status, or 0 if the caller left before it.
  CallEnd end;             ///< The outcome, with the error and usage.
  std::chrono::nanoseconds duration{};                  ///< From the request's first byte.
  std::optional<std::chrono::nanoseconds> first_token;  ///< From then to the first output.
};

/// Where a server listens, and whom it serves.
struct ServerConfig {
  ServerConfig() = default;

  /// A numeric address, or "localhost". Without a `key` it must be a loopback address.
  std::string address = "127.0.0.1";
  /// 0 picks a free port.
  std::uint16_t port = 0;
  /// The bearer key that callers must send. Without one, a request whose `Host` or `Origin` is
  /// not loopback is refused, so that no web page can use the server.
  std::string key;
  /// From the model that a caller asks for to the one that the backend is asked for.
  std::map<std::string, std::string> model_map;
  /// What callers may send.
  ServerLimits limits;
  /// The times of each answer.
  AnswerTimes times;
  /// Hears of every request but a health check, once it is over, on the executor that served it.
  /// It must not throw. No call of it starts after the server's destructor has returned.
  std::function<void(const ServedCall&)> on_call;
};

/// Serves any `Client` over HTTP in OpenAI's format: `POST /v1/chat/completions`,
/// `GET /v1/models` and `GET /health`. No header of a caller reaches the backend.
///
/// It starts no thread. Each executor that it is given must run one handler at a time: that of an
/// `io_context` with one thread, or a strand. Call `add_worker()`, `stop()` and the destructor on
/// the constructor's executor, or while that is not running, and before any of the contexts is
/// destroyed.
class Server {
 public:
  /// Listens at once, and serves whenever `executor` runs. Throws an `Error` of kind
  /// `invalid_request` for a bad setting, or `connection` if the address cannot be bound.
  Server(const boost::asio::any_io_executor& executor, Client client,
         ServerConfig config = ServerConfig());
  Server(Server&&) noexcept;
  /// Stops the server that this one held.
  Server& operator=(Server&& other) noexcept;
  /// Stops with no grace.
  ~Server();

  /// Serves a share of the new connections on another executor, with a client that belongs to
  /// it: the way to use more cores. The limits hold for all workers together.
  void add_worker(const boost::asio::any_io_executor& executor, Client client);

  /// The base URL for a client, such as "http://127.0.0.1:8080/v1".
  const std::string& url() const noexcept;
  /// The port that it listens on.
  std::uint16_t port() const noexcept;

  /// Stops listening. Running answers may take `grace` to finish, and then end with an error.
  /// After the last one, the server keeps no `io_context::run()` from returning.
  void stop(std::chrono::milliseconds grace = std::chrono::milliseconds::zero());

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace cochat
