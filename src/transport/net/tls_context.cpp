#include "transport/net/tls_context.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cochat/error.hpp>
#include <deque>
#include <filesystem>
#include <optional>
#include <system_error>

#include "base/errors.hpp"
#include "platform/certificates.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "platform/path.hpp"
#include "transport/net/tls_engine.hpp"

namespace cochat::transport {
namespace {

/// Throws an `Error` of kind `invalid_request` unless OpenSSL's `result` says that it read `file`.
void check_loaded(int result, std::string_view what, const std::string& file) {
  if (result == 1) return;
  throw request_error("cannot use " + std::string(what) + " \"" + file +
                      "\": " + take_openssl_reason());
}

/// All that decides what a store holds.
struct StoreOrigin {
  explicit StoreOrigin(const TlsConfig& config)
      : file(config.ca_file), directory(config.ca_directory) {
    if (file.empty()) {
      file = platform::variable(X509_get_default_cert_file_env())
                 .value_or(X509_get_default_cert_file());
      system_directory =
          platform::variable(X509_get_default_cert_dir_env()).value_or(X509_get_default_cert_dir());
    }
    std::error_code missing;
    changed_at = std::filesystem::last_write_time(path_of(file), missing);
    size = std::filesystem::file_size(path_of(file), missing);
  }

  bool operator==(const StoreOrigin&) const = default;

  std::string file;
  std::string directory;
  std::optional<std::string> system_directory;
  std::filesystem::file_time_type changed_at;
  std::uintmax_t size;
};

/// OpenSSL decodes a certificate's extensions at its first use. Threads that get there together
/// race in some versions (openssl/openssl#32609), and seem to TSan to race in the others.
void decode_extensions(X509_STORE* store) {
  const auto* objects = X509_STORE_get0_objects(store);
  for (int i = 0; i < sk_X509_OBJECT_num(objects); ++i) {
    X509* certificate = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(objects, i));
    if (certificate != nullptr) X509_check_purpose(certificate, -1, 0);
  }
}

OpenSslPtr<X509_STORE> load_store(const TlsConfig& config) {
  OpenSslPtr<X509_STORE> store(X509_STORE_new());
  if (!store) throw std::bad_alloc();
  if (config.ca_file.empty()) {
    platform::load_system_roots(store.get());
  } else {
    check_loaded(X509_STORE_load_file(store.get(), config.ca_file.c_str()), "the CA file",
                 config.ca_file);
  }
  decode_extensions(store.get());
  ERR_clear_error();
  if (!config.ca_directory.empty()) {
    check_loaded(X509_STORE_load_path(store.get(), config.ca_directory.c_str()), "the CA folder",
                 config.ca_directory);
  }
  return store;
}

void load_certificates(SSL_CTX* context, const TlsConfig& config) {
  SSL_CTX_set_cert_store(context, trust_store(config).release());
  if (config.ca_file.empty()) platform::ask_system_verifier(context);
  const std::string& certificate = config.certificate_file;
  const std::string& key = config.key_file.empty() ? certificate : config.key_file;
  if (key.empty()) return;
  // OpenSSL would ask on the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  check_loaded(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()),
               "the client certificate", certificate);
  check_loaded(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM),
               "the client key", key);
  check_loaded(SSL_CTX_check_private_key(context), "the client key", key);
}

}  // namespace

OpenSslPtr<X509_STORE> trust_store(const TlsConfig& config) {
  using Entry = std::pair<StoreOrigin, OpenSslPtr<X509_STORE>>;
  constexpr std::size_t max_entries = 8;
  static std::mutex mutex;
  static auto& entries =
      *new std::deque<Entry>;  // At exit, OpenSSL may be gone before it would be.

  const StoreOrigin origin(config);
  const std::lock_guard lock(mutex);
  auto found = std::ranges::find(entries, origin, &Entry::first);
  if (found == entries.end()) {
    entries.emplace_front(origin, load_store(config));
    if (entries.size() > max_entries) entries.pop_back();
    found = entries.begin();
  }
  X509_STORE_up_ref(found->second.get());
  return OpenSslPtr<X509_STORE>(found->second.get());
}

std::string take_openssl_reason() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return platform::error_numbered(ERR_GET_REASON(code)).message();
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "no reason was given";
}

TlsContext::TlsContext(const TlsConfig& config)
    : context_(SSL_CTX_new(TLS_client_method())),
      bio_method_(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "cochat")) {
  if (!context_ || !bio_method_) throw Error(ErrorKind::tls, take_openssl_reason());
  SSL_CTX_set_min_proto_version(native(), TLS1_2_VERSION);
  SSL_CTX_set_options(native(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_verify(native(), SSL_VERIFY_PEER, nullptr);
  // Otherwise each connection keeps 33 KiB of record buffers while it waits.
  SSL_CTX_set_mode(native(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(native(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  TlsEngine::install_callbacks(native(), bio_method_.get());
  load_certificates(native(), config);
}

// Sessions are copied both ways, since OpenSSL changes the one that a connection holds.

void TlsContext::keep_session(const std::string& origin, const SSL_SESSION* session) {
  constexpr std::size_t max_sessions = 64;
  const std::lock_guard lock(mutex_);
  if (sessions_.size() >= max_sessions) sessions_.clear();
  sessions_[origin].reset(SSL_SESSION_dup(session));
}

OpenSslPtr<SSL_SESSION> TlsContext::find_session(const std::string& origin) {
  const std::lock_guard lock(mutex_);
  const auto found = sessions_.find(origin);
  if (found == sessions_.end() || !found->second) return nullptr;
  return OpenSslPtr<SSL_SESSION>(SSL_SESSION_dup(found->second.get()));
}

}  // namespace cochat::transport
