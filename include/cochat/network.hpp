#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace cochat {

/// Whom to trust, and who the client is. TLS 1.2 or later is used, and the server's certificate
/// chain and host name are always verified.
struct TlsConfig {
  TlsConfig() = default;

  std::string ca_file;  ///< PEM certificates to trust. By default, the system's store is used.
  /// Folders of more certificates to trust, in OpenSSL's hashed layout, separated as in `PATH`.
  std::string ca_directory;
  std::string certificate_file;  ///< A PEM client certificate, with its chain.
  std::string key_file;          ///< Its unencrypted PEM key, unless `certificate_file` holds it.
};

/// HTTP proxies, each as `http://[user:password@]host[:port]`.
struct ProxyConfig {
  ProxyConfig() = default;

  std::string url;       ///< Used for every host, loopback too. If set, the rest is ignored.
  std::string https;     ///< Used for `https` URLs, but never for loopback.
  std::string http;      ///< Used for `http` URLs, but never for loopback.
  std::string no_proxy;  ///< Exceptions, with commas: domains, addresses, CIDR ranges or `*`.
};

/// How connections are kept for the next call.
struct PoolConfig {
  PoolConfig() = default;

  /// The most connections that may be in use at once; more calls wait their turn. Each call counts
  /// as one, even where HTTP/2 lets calls share a connection. If it is unset, there is no limit.
  std::optional<std::size_t> max_connections;
  /// The most connections that are kept while unused.
  std::size_t max_idle = 100;
  /// A connection that was unused for longer than this is closed instead of used.
  std::chrono::milliseconds max_idle_time = std::chrono::seconds(60);
};

}  // namespace cochat
