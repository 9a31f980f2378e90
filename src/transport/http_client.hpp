#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/config.hpp>
#include <cstddef>
#include <memory>

#include "transport/connector.hpp"
#include "transport/deadlines.hpp"
#include "transport/pool.hpp"
#include "transport/proxy_rules.hpp"
#include "transport/request.hpp"
#include "transport/response.hpp"

namespace cochat::transport {

/// Sends HTTP/1.1 requests over pooled connections. Thread-safe. Failures are thrown as `Error`,
/// and an interruption by `Deadlines` as `operation_aborted`.
class HttpClient {
 public:
  /// Throws an `Error` of kind `invalid_request` for a setting that calls to `server` cannot use.
  HttpClient(const boost::asio::any_io_executor& executor, const ClientConfig& config,
             const Url& server);

  /// Sends `request`, follows 307 and 308, and reads the head of the response.
  boost::asio::awaitable<std::unique_ptr<Response>> send(const Request& request,
                                                         Deadlines& deadlines);
  /// A place in the pool with an open connection to `target`.
  boost::asio::awaitable<Lease> connect(const Target& target, Deadlines& deadlines);

 private:
  boost::asio::awaitable<std::unique_ptr<Response>> exchange(const Target& target,
                                                             std::string_view body,
                                                             Deadlines& deadlines);

  std::size_t max_header_bytes_;
  ProxyRules proxies_;
  Connector connector_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace cochat::transport
