#include "platform/certificates.hpp"

#include <openssl/x509_vfy.h>

namespace cochat::platform {

void load_system_roots(X509_STORE* store) { X509_STORE_set_default_paths(store); }

void ask_system_verifier(SSL_CTX*) {}

void ignore_planted_config() {}

}  // namespace cochat::platform
