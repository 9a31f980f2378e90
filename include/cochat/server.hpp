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
#include <utility>
#include <vector>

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

/// One who may call a server, with a key of its own.
struct ServerCaller {
  /// Sets the members of the same names.
  explicit ServerCaller(std::string name, std::string key = "")
      : name(std::move(name)), key(std::move(key)) {}

  std::string name;        ///< For `ServedCall::caller`. It cannot be "operator".
  std::string key;         ///< What it sends, as a bearer key or in `x-api-key`.
  std::string key_sha256;  ///< In place of `key`, its SHA-256 in hexadecimal digits.
  /// The models that it may ask for, or else it gets a 403. If there are none, it may ask for any.
  std::vector<std::string> models;
  /// Its allowance holds this many calls, and refills evenly over a minute; beyond it, 429.
  std::optional<int> rpm;
};

/// One request that a server answered or refused. Only the message of an error, in which a
/// provider may quote the request, can hold any of the prompt.
struct ServedCall {
  ServedCall() = default;

  std::string peer;        ///< The caller's address.
  std::string route;       ///< Such as "/v1/chat/completions"; empty for an unknown one.
  std::string model;       ///< The model that the caller asked for.
  std::string sent_model;  ///< The model that the backend, or a router's upstream, was asked for.
  std::string request_id;  ///< The provider's id of the request, or empty.
  int status = 0;          ///< The response's HTTP status, or 0 if the caller left before it.
  CallEnd end;             ///< The outcome, with the error, usage, upstream and answering model.
  std::chrono::nanoseconds duration{};                  ///< The time from the request's first byte.
  std::optional<std::chrono::nanoseconds> first_token;  ///< From then to the first output.
  std::string path;               ///< What the caller asked for, without the query.
  std::string caller_request_id;  ///< The caller's `X-Request-Id` if it is valid, or empty.
  std::size_t chunks = 0;         ///< How many chunks with output came from the backend.
  std::string caller;  ///< Whose key it had: a `ServerCaller`'s name, "operator", or empty.
  /// The attempts that failed and were followed by another, with their upstreams' names.
  std::vector<RouteFailure> failed_attempts;
};

/// What a server holds at one moment, over all its workers.
struct ServerLoad {
  ServerLoad() = default;

  std::size_t open_streams = 0;  ///< Answers that are being written, streamed or whole.
  std::size_t memory_bytes = 0;  ///< What counts against `ServerLimits::memory_bytes`.
};

/// Where a server listens, and whom it serves.
struct ServerConfig {
  ServerConfig() = default;

  /// A numeric address, or "localhost". Without a `key` or `callers` it must be a loopback address.
  std::string address = "127.0.0.1";
  /// The port to listen on. 0 picks a free one.
  std::uint16_t port = 0;
  /// The key of the caller "operator", as a bearer key or in `x-api-key`. With no key at all, the
  /// server refuses a request whose `Host` is not loopback, or whose `Origin` is neither loopback
  /// nor in `cors_origins`. That keeps other web pages from using it.
  std::string key;
  /// Others who may call. They may not read `/metrics`.
  std::vector<ServerCaller> callers;
  /// Maps the model that a caller asks for to the one that the backend is asked for.
  std::map<std::string, std::string> model_map;
  /// What callers may send.
  ServerLimits limits;
  /// The times of each answer.
  AnswerTimes times;
  /// Is called once a request is over, on the executor that served it. It must not throw. No call
  /// of it starts after the server's destructor has returned. It is not called for a browser's
  /// preflight, `/health`, `/ready` or `/metrics`, unless they fail.
  std::function<void(const ServedCall&)> on_call;
  /// The origins, such as "https://app.example.com", whose pages may call from a browser. If there
  /// are any, a request from another origin is refused, even with the key.
  std::vector<std::string> cors_origins;
  /// Whether the backend can take a call, for `GET /ready`. If it is unset, the backend always can.
  /// The rules for `on_call` apply to it too.
  std::function<bool()> is_ready;
  /// Makes the body of `GET /metrics`, in Prometheus's text format. If it is unset, there is no
  /// such route. The rules for `on_call` apply to it too.
  std::function<std::string(const ServerLoad&)> metrics;
};

/// Serves any `Client` over HTTP. It takes `POST` at `/v1/chat/completions`, `/v1/responses`,
/// `/v1/messages`, `/v1/messages/count_tokens` and `/v1/embeddings`, and `GET` at `/v1/models`,
/// `/health`, `/ready` and `/metrics`. Of a caller's headers only `anthropic-beta` is passed on,
/// and only if both the caller and the client use `Api::messages`. An `X-Request-Id` of up to 128
/// visible ASCII characters is echoed, and any other is ignored.
///
/// It starts no thread, and needs no strand: each executor that it is given serves on one thread at
/// a time. Any thread may call `add_worker()`, `reload()`, `stop()` and the destructor, before any
/// of the contexts is destroyed.
class Server {
 public:
  /// Listens at once, and serves whenever `executor` runs. Throws an `Error` of kind
  /// `invalid_request` for a bad setting, or `connection` if the address cannot be bound.
  Server(const boost::asio::any_io_executor& executor, Client client,
         ServerConfig config = ServerConfig());
  /// Takes over another server, which goes on serving.
  Server(Server&&) noexcept;
  /// Stops the server that this one held.
  Server& operator=(Server&& other) noexcept;
  /// Stops at once, and waits for an `on_call` that is running on another thread.
  ~Server();

  /// Serves a share of the new connections on another executor, with a client that belongs to
  /// it: the way to use more cores. The limits hold for all workers together.
  void add_worker(const boost::asio::any_io_executor& executor, Client client);

  /// Serves later requests with `clients`, one for each worker in the order they were added, and
  /// lets `callers` replace those of the config. Running calls finish as they began, and a caller
  /// who keeps its name keeps its allowance. Throws an `Error` of kind `invalid_request`, and
  /// changes nothing, for a bad setting or if the server would no longer need a key. The server's
  /// callbacks must not call it.
  void reload(const std::vector<Client>& clients, std::vector<ServerCaller> callers);

  /// The base URL for a client, such as "http://127.0.0.1:8080/v1".
  const std::string& url() const noexcept;
  /// The port that it listens on.
  std::uint16_t port() const noexcept;

  /// Stops listening. Running answers may take `grace` to finish, and then end with an error. After
  /// the last one, the server does not keep `io_context::run()` from returning.
  void stop(std::chrono::milliseconds grace = std::chrono::milliseconds::zero());

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace cochat
