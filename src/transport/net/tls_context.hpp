#pragma once

#include <openssl/ssl.h>

#include <cochat/network.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace cochat::transport {

struct OpenSslFree {
  void operator()(SSL_CTX* context) const noexcept { SSL_CTX_free(context); }
  void operator()(SSL_SESSION* session) const noexcept { SSL_SESSION_free(session); }
  void operator()(BIO_METHOD* method) const noexcept { BIO_meth_free(method); }
  void operator()(X509_STORE* store) const noexcept { X509_STORE_free(store); }
  void operator()(SSL* tls) const noexcept { SSL_free(tls); }
};
template <class T>
using OpenSslPtr = std::unique_ptr<T, OpenSslFree>;

/// OpenSSL's reason for this thread's first queued error, and an empty queue.
std::string take_openssl_reason();

/// The certificates that `config` trusts. Reading them takes tens of milliseconds, so all clients
/// share them until their file changes. Thread-safe. Throws as `TlsContext` does.
OpenSslPtr<X509_STORE> trust_store(const TlsConfig& config);

/// What a client's TLS connections share: whom to trust, and the sessions to resume. Thread-safe.
class TlsContext {
 public:
  /// Throws an `Error` of kind `invalid_request` that names a file that cannot be used.
  explicit TlsContext(const TlsConfig& config);

  SSL_CTX* native() const noexcept { return context_.get(); }
  /// The BIO through which OpenSSL reaches a `TlsEngine`'s buffers.
  const BIO_METHOD* bio_method() const noexcept { return bio_method_.get(); }
  void keep_session(const std::string& origin, const SSL_SESSION* session);
  OpenSslPtr<SSL_SESSION> find_session(const std::string& origin);

 private:
  OpenSslPtr<SSL_CTX> context_;
  OpenSslPtr<BIO_METHOD> bio_method_;
  std::mutex mutex_;
  std::map<std::string, OpenSslPtr<SSL_SESSION>> sessions_;
};

}  // namespace cochat::transport
