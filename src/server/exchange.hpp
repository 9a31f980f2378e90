#pragma once

#include <atomic>
#include <cochat/client.hpp>
#include <cochat/server.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/callers.hpp"
#include "server/connection.hpp"
#include "server/http_head.hpp"
#include "server/memory_budget.hpp"

namespace cochat::server {

/// What all workers of a server share. It holds no I/O object, so any context may destroy it.
struct Service {
  explicit Service(ServerConfig settings)
      : config(std::move(settings)),
        budget(std::make_shared<MemoryBudget>(config.limits.memory_bytes)) {}

  const ServerConfig config;
  const std::shared_ptr<MemoryBudget> budget;
  std::atomic<std::size_t> connections = 0;
  mutable std::atomic<std::size_t> open_streams = 0;
  std::atomic<bool> is_destroyed = false;  ///< The `Server` is gone, and its callbacks with it.
};

/// What a reload replaces, for one worker.
struct Offer {
  Client client;
  std::shared_ptr<const Callers> callers;
};

/// One request, the means to answer it, and the record of what became of it.
class Exchange {
 public:
  /// The arguments must outlive it. With `is_last`, the response closes the connection.
  Exchange(Connection& connection, const Service& service, bool is_last);

  const ServerConfig& config() const noexcept { return service.config; }
  HttpRequest& request() noexcept { return parser_.request(); }
  Caller caller();

  /// Each throws a refusal. `read_head()` sets `api`, `headers` and what `call` has of the head,
  /// as far as that came.
  asio::awaitable<void> read_head(Clock::time_point deadline);
  asio::awaitable<void> read_body(Clock::time_point deadline);

  /// Sends `body`, which is JSON unless `headers` name another type, with the status 200.
  asio::awaitable<void> reply(std::string body);
  asio::awaitable<void> reply_without_body();
  /// Reports the call, and then sends `error`.
  asio::awaitable<void> refuse(Error error);
  /// Sends `error` if that needs no waiting, for a coroutine that has been cancelled.
  void refuse_now(const Error& error);

  /// Notes how the response ended.
  void settle(int status, Outcome outcome, std::optional<Error> error = std::nullopt);
  /// Tells `ServerConfig::on_call`.
  void report();

  Connection& connection;
  const Service& service;
  // These two are set once the head has been read. The holder is null if no key is needed.
  std::shared_ptr<const Offer> offer;
  const KeyHolder* holder = nullptr;
  const Clock::time_point start = Clock::now();
  const std::shared_ptr<Reservation> memory;  ///< Shared, since the backend may outlive this.
  Api api = Api::chat_completions;            ///< The dialect of an answer or a refusal.
  Headers headers;                            ///< What any response has.
  ServedCall call;
  bool keep_alive = false;  ///< Set once the response has been sent.

 private:
  void note_head();
  asio::awaitable<void> send(std::string head, std::string body);

  RequestParser parser_;
  bool is_last_;
};

/// Answers the requests of `connection` until it should close. One that is over the limit on
/// connections gets a refusal. Each has the `offer` of its time. The arguments must outlive the
/// coroutine.
asio::awaitable<void> serve(Connection& connection, const std::shared_ptr<const Offer>& offer,
                            const Service& service, bool is_over_limit);

}  // namespace cochat::server
