#pragma once

#include <memory>

#include "transport/net/connector.hpp"
#include "transport/net/proxy_rules.hpp"
#include "transport/transport.hpp"

namespace cochat::transport {

/// What is the same in every version of HTTP: it bounds the requests in flight, follows 307 and
/// 308, and inflates gzip. Its functions are as those of `Transport`.
class HttpClient {
 public:
  /// `proxies` must outlive it. Throws an `Error` of kind `invalid_request` for a setting that
  /// calls to `server` cannot use.
  HttpClient(const boost::asio::any_io_executor& executor, const Settings& settings,
             const ProxyRules& proxies, const Url& server);

  boost::asio::awaitable<std::unique_ptr<Response>> send(
      const Target& home, std::string_view body, Progress& progress,
      std::shared_ptr<MemoryAccount> memory = nullptr);

  boost::asio::awaitable<std::shared_ptr<void>> reserve(const Target& target, Progress& progress);

  std::size_t calls_per_connection(const Target& target) const {
    return below_->calls_per_connection(target);
  }

 private:
  const ProxyRules* proxies_;
  std::shared_ptr<async::Semaphore> in_flight_;  // Null if there is no bound.
  Connector connector_;
  std::unique_ptr<Transport> below_;
};

}  // namespace cochat::transport
