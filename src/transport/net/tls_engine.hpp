#pragma once

#include <cochat/error.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "transport/net/read_buffer.hpp"
#include "transport/net/tls_context.hpp"
#include "transport/url.hpp"

namespace cochat::transport {

/// The TLS of one connection, with no I/O: it works between two buffers that the connection fills
/// and drains. `asio::ssl::stream` would hold 108 KiB for each. Throws an `Error` of kind `tls`.
class TlsEngine {
 public:
  TlsEngine(std::shared_ptr<TlsContext> context, const Url& server, bool offers_http2);
  TlsEngine(const TlsEngine&) = delete;
  TlsEngine& operator=(const TlsEngine&) = delete;

  static void install_callbacks(SSL_CTX* context, BIO_METHOD* method);

  /// Goes on with the handshake as far as `incoming` allows. True once it is done.
  bool handshake();
  /// Whether the server chose HTTP/2 in the handshake.
  bool speaks_http2() const noexcept;

  /// Appends the records for `plain` to `outgoing`.
  void encrypt(std::string_view plain);
  /// Appends close_notify to `outgoing`.
  void shut_down() noexcept;

  /// Moves as much of `incoming` into `plain` as fits in about `room` bytes. False if the server
  /// has closed the session.
  bool decrypt(ReadBuffer& plain, std::size_t room);
  /// Whether `decrypt()` has left something for its next call.
  bool has_backlog() const noexcept;

  ReadBuffer incoming;
  std::string outgoing;

 private:
  void free_spare_buffer() noexcept;
  Error failure(std::string_view what) const;

  std::shared_ptr<TlsContext> context_;
  std::string origin_;
  OpenSslPtr<SSL> tls_;
  bool has_spare_buffer_ = true;
};

}  // namespace cochat::transport
