#include "transport/net/tls_engine.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <boost/asio/ssl/error.hpp>

namespace cochat::transport {
namespace {

TlsEngine& engine_of(BIO* bio) { return *static_cast<TlsEngine*>(BIO_get_data(bio)); }

int read_incoming(BIO* bio, char* into, std::size_t room, std::size_t* size) {
  ReadBuffer& incoming = engine_of(bio).incoming;
  BIO_clear_retry_flags(bio);
  *size = std::min(room, incoming.data().size());
  if (*size == 0) {
    BIO_set_retry_read(bio);
    return 0;
  }
  std::memcpy(into, incoming.data().data(), *size);
  incoming.consume(*size);
  return 1;
}

int write_outgoing(BIO* bio, const char* bytes, std::size_t size, std::size_t* written) noexcept {
  try {
    engine_of(bio).outgoing.append(bytes, size);
  } catch (const std::bad_alloc&) {
    return 0;
  }
  *written = size;
  return 1;
}

std::string advice_for(long verdict) {
  const std::string reason = X509_verify_cert_error_string(verdict);
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return reason + "; use the host name that the certificate was made for";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return reason + "; check its dates and this machine's clock";
    default:
      return reason + "; to trust a private CA, give its file (--ca-file or SSL_CERT_FILE)";
  }
}

}  // namespace

void TlsEngine::install_callbacks(SSL_CTX* context, BIO_METHOD* method) {
  BIO_meth_set_read_ex(method, read_incoming);
  BIO_meth_set_write_ex(method, write_outgoing);
  BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  });
  SSL_CTX_sess_set_new_cb(context, [](SSL* tls, SSL_SESSION* session) {
    TlsEngine& engine = engine_of(SSL_get_rbio(tls));
    engine.has_spare_buffer_ = true;
    engine.context_->keep_session(engine.origin_, session);
    return 0;
  });
}

TlsEngine::TlsEngine(std::shared_ptr<TlsContext> context, const Url& server, bool offers_http2)
    : context_(std::move(context)), origin_(server.origin()), tls_(SSL_new(context_->native())) {
  BIO* bio = tls_ ? BIO_new(context_->bio_method()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(tls_.get(), bio, bio);
  SSL_set_connect_state(tls_.get());
  constexpr std::string_view protocols = "\2h2\10http/1.1";  // Each after its length.
  if (offers_http2)
    SSL_set_alpn_protos(tls_.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                        protocols.size());

  X509_VERIFY_PARAM* check = SSL_get0_param(tls_.get());
  X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (X509_VERIFY_PARAM_set1_ip_asc(check, server.host.c_str()) != 1) {
    std::string name = server.host.substr(0, server.host.find_last_not_of('.') + 1);
    if (name.empty() || X509_VERIFY_PARAM_set1_host(check, name.data(), name.size()) != 1 ||
        SSL_ctrl(tls_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                 name.data()) != 1) {
      throw failure("cannot ask for the host name");
    }
  }
  if (const auto session = context_->find_session(origin_))
    SSL_set_session(tls_.get(), session.get());
}

bool TlsEngine::handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(tls_.get());
  if (result == 1) return true;
  if (SSL_get_error(tls_.get(), result) == SSL_ERROR_WANT_READ) return false;
  throw failure("the TLS handshake failed");
}

bool TlsEngine::speaks_http2() const noexcept {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(tls_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

void TlsEngine::encrypt(std::string_view plain) {
  ERR_clear_error();
  std::size_t written = 0;
  if (SSL_write_ex(tls_.get(), plain.data(), plain.size(), &written) != 1)
    throw failure("TLS failed");
}

void TlsEngine::shut_down() noexcept {
  SSL_shutdown(tls_.get());
  ERR_clear_error();
}

bool TlsEngine::decrypt(ReadBuffer& plain, std::size_t room) {
  plain.prepare(room);
  while (!plain.room().empty() && has_backlog()) {
    const std::span<char> into = plain.room();
    std::size_t size = 0;
    if (SSL_read_ex(tls_.get(), into.data(), into.size(), &size) == 1) {
      plain.commit(size);
      if (has_spare_buffer_) free_spare_buffer();
      continue;
    }
    // SSL_get_error() would need the error queue cleared before every read, at a cost.
    if ((SSL_get_shutdown(tls_.get()) & SSL_RECEIVED_SHUTDOWN) != 0 && ERR_peek_error() == 0)
      return false;
    if (!SSL_want_read(tls_.get()) || !incoming.empty()) throw failure("TLS failed");
  }
  if (has_spare_buffer_) free_spare_buffer();
  return true;
}

bool TlsEngine::has_backlog() const noexcept {
  return !incoming.empty() || SSL_pending(tls_.get()) > 0;
}

/// After a session ticket OpenSSL keeps 16 KiB to write with. Before 3.0.14 it would also free the
/// buffer of a record that is half read, so this waits until the next thing to read is a header.
void TlsEngine::free_spare_buffer() noexcept {
  SSL* tls = tls_.get();
  if (SSL_is_init_finished(tls) == 1 && SSL_has_pending(tls) == 0 &&
      std::string_view(SSL_rstate_string(tls)) == "RH") {
    has_spare_buffer_ = SSL_free_buffers(tls) != 1;
  }
}

Error TlsEngine::failure(std::string_view what) const {
  const unsigned long code = ERR_peek_error();
  ErrorDetails details;
  if (code != 0)
    details.cause.assign(static_cast<int>(code), boost::asio::error::get_ssl_category());
  std::string reason = take_openssl_reason();
  if (const long verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK) {
    return {ErrorKind::tls,
            "the certificate of " + origin_ + " was refused: " + advice_for(verdict), details};
  }
  if (ERR_GET_REASON(code) == SSL_R_WRONG_VERSION_NUMBER ||
      ERR_GET_REASON(code) == SSL_R_PACKET_LENGTH_TOO_LONG) {
    reason += "; if the server has no TLS, use http://";
  }
  return {ErrorKind::tls, std::string(what) + " with " + origin_ + ": " + reason, details};
}

}  // namespace cochat::transport
