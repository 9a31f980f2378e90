#pragma once

#include <memory>

#include "transport/net/connector.hpp"
#include "transport/transport.hpp"

namespace cochat::transport::http2 {

class Response;
class SessionPool;

/// Sends requests in HTTP/2 to each server that chooses it in the TLS handshake. Thread-safe.
class Transport {
 public:
  /// `connector` must outlive it.
  Transport(Connector& connector, const Settings& settings);

  /// False if `target` is known to need HTTP/1.1.
  bool may_serve(const Target& target) const;

  /// As those of `HttpClient`. They give null if the call is to use HTTP/1.1, on the connection
  /// that `admission` then has, if any.
  asio::awaitable<std::unique_ptr<transport::Response>> send(const Target& target,
                                                             std::string_view body,
                                                             Progress& progress,
                                                             Admission& admission);
  asio::awaitable<std::shared_ptr<void>> reserve(const Target& target, Admission& admission);
  std::size_t calls_per_connection(const Target& target) const;

 private:
  asio::awaitable<std::unique_ptr<Response>> open_stream(const Target& target,
                                                         Admission& admission);

  Connector* connector_;
  std::shared_ptr<SessionPool> sessions_;
};

}  // namespace cochat::transport::http2
