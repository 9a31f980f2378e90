#pragma once

#include <boost/asio/awaitable.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "transport/net/connection.hpp"
#include "transport/net/resolver.hpp"
#include "transport/transport.hpp"
#include "transport/url.hpp"

namespace cochat::transport {

/// Opens connections: the look-up, TCP, a proxy's tunnel and TLS. Thread-safe.
class Connector {
 public:
  Connector(const asio::any_io_executor& executor, const Settings& settings);

  /// Throws an `Error` of kind `connection` or `tls`. The time until `deadline` is shared among
  /// the host's addresses; enforcing it is the caller's job.
  asio::awaitable<std::unique_ptr<Connection>> connect(const Url& server,
                                                       const std::optional<Url>& proxy,
                                                       Clock::time_point deadline,
                                                       bool offers_http2 = false);
  /// That of the client, whose context outlives its connections.
  const asio::any_io_executor& executor() const noexcept { return executor_; }

  /// Made on first use, since loading the system's certificates takes tens of milliseconds.
  std::shared_ptr<TlsContext> tls_context();

 private:
  asio::awaitable<Connection::Socket> open_socket(const Url& peer, bool is_proxy,
                                                  Clock::time_point deadline);

  asio::any_io_executor executor_;
  std::shared_ptr<Resolver> resolver_;
  std::shared_ptr<async::Semaphore> handshakes_;
  TlsConfig tls_config_;
  std::string_view url_name_;
  std::mutex mutex_;
  std::shared_ptr<TlsContext> tls_context_;
};

/// The error for a proxy that answered with `status` instead of passing a request on.
Error proxy_refusal(const Url& proxy, const Url& server, int status);

}  // namespace cochat::transport
