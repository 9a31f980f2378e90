#pragma once

#include <memory>

#include "transport/net/connector.hpp"
#include "transport/net/proxy_rules.hpp"
#include "transport/transport.hpp"

namespace cochat::transport {

namespace http1 {
class Pool;
}
namespace http2 {
class Transport;
}

/// Sends requests in the best version of HTTP that a server has. It bounds the requests in flight,
/// follows 307 and 308, and inflates gzip. Thread-safe. Failures are thrown as `Error`, and a
/// cancellation as `operation_aborted`. The arguments must outlive a call.
class HttpClient {
 public:
  /// `proxies` must outlive it. Throws an `Error` of kind `invalid_request` for a setting that
  /// calls to `server` cannot use.
  HttpClient(const asio::any_io_executor& executor, const Settings& settings,
             const ProxyRules& proxies, const Url& server);

  /// Sends a request, and reads the head of the response.
  asio::awaitable<std::unique_ptr<Response>> send(const Target& home, std::string_view body,
                                                  Progress& progress,
                                                  std::shared_ptr<MemoryAccount> memory = nullptr);

  /// Gets ready for one request. No other gets that place until the result is destroyed.
  asio::awaitable<std::shared_ptr<void>> reserve(const Target& target, Progress& progress);

  /// How many requests to `target` share a connection, as far as is known.
  std::size_t calls_per_connection(const Target& target) const;

 private:
  const ProxyRules* proxies_;
  std::shared_ptr<async::Semaphore> in_flight_;  // Null if there is no bound.
  Connector connector_;
  std::shared_ptr<http1::Pool> http1_;
  std::shared_ptr<http2::Transport> http2_;  // Null if HTTP/2 is not offered.
};

}  // namespace cochat::transport
