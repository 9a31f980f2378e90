#include "platform/certificates.hpp"

#include "platform/environment.hpp"
#include "platform/windows/api.hpp"

#define CERT_CHAIN_PARA_HAS_EXTRA_FIELDS
// OpenSSL's headers remove those of its macros that clash with them.
#include <wincrypt.h>
// So they come after it.
#include <openssl/ssl.h>

namespace cochat::platform {
namespace {

struct Release {
  void operator()(HCERTSTORE store) const { CertCloseStore(store, 0); }
  void operator()(PCCERT_CONTEXT certificate) const { CertFreeCertificateContext(certificate); }
  void operator()(PCCERT_CHAIN_CONTEXT chain) const { CertFreeCertificateChain(chain); }
  void operator()(STACK_OF(X509) * all) const { sk_X509_pop_free(all, X509_free); }
};
using SystemStore = std::unique_ptr<void, Release>;
using SystemCertificate = std::unique_ptr<const CERT_CONTEXT, Release>;
using SystemChain = std::unique_ptr<const CERT_CHAIN_CONTEXT, Release>;
using Certificates = std::unique_ptr<STACK_OF(X509), Release>;

SystemCertificate add_to(const SystemStore& store, X509* certificate) {
  unsigned char* bytes = nullptr;
  const int size = i2d_X509(certificate, &bytes);
  PCCERT_CONTEXT added = nullptr;
  if (size > 0) {
    CertAddEncodedCertificateToStore(store.get(), X509_ASN_ENCODING, bytes, size,
                                     CERT_STORE_ADD_USE_EXISTING, &added);
  }
  OPENSSL_free(bytes);
  return SystemCertificate(added);
}

/// Windows fetches many of its roots only when it first needs them here, which may take a moment.
SystemChain build_chain(X509_STORE_CTX* check) {
  const SystemStore sent(CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0, 0, nullptr));
  const SystemCertificate leaf = sent ? add_to(sent, X509_STORE_CTX_get0_cert(check)) : nullptr;
  if (!leaf) return nullptr;
  STACK_OF(X509)* others = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; i < sk_X509_num(others); ++i) add_to(sent, sk_X509_value(others, i));

  char purpose[] = szOID_PKIX_KP_SERVER_AUTH;
  char* purposes = purpose;
  CERT_CHAIN_PARA wanted{};
  wanted.cbSize = sizeof wanted;
  wanted.RequestedUsage.Usage = {1, &purposes};
  wanted.dwUrlRetrievalTimeout = 5000;
  // CERT_CHAIN_DISABLE_AIA, or a server could have this thread fetch any URL.
  constexpr DWORD no_fetch_of_issuers = 0x2000;
  PCCERT_CHAIN_CONTEXT chain = nullptr;
  CertGetCertificateChain(nullptr, leaf.get(), nullptr, sent.get(), &wanted, no_fetch_of_issuers,
                          nullptr, &chain);
  return SystemChain(chain);
}

/// The name and the dates are left to OpenSSL, so that its errors say what is wrong with them.
bool is_trusted(const SystemChain& chain) {
  SSL_EXTRA_CERT_CHAIN_POLICY_PARA server{};
  server.cbSize = sizeof server;
  server.dwAuthType = AUTHTYPE_SERVER;
  CERT_CHAIN_POLICY_PARA policy{sizeof policy, CERT_CHAIN_POLICY_IGNORE_ALL_NOT_TIME_VALID_FLAGS,
                                &server};
  CERT_CHAIN_POLICY_STATUS status{};
  status.cbSize = sizeof status;
  constexpr DWORD date_faults = CERT_TRUST_IS_NOT_TIME_VALID | CERT_TRUST_IS_NOT_TIME_NESTED;
  return (chain->TrustStatus.dwErrorStatus & ~date_faults) == 0 &&
         CertVerifyCertificateChainPolicy(CERT_CHAIN_POLICY_SSL, chain.get(), &policy, &status) !=
             0 &&
         status.dwError == 0;
}

/// Those of the chain that Windows trusts for this server, or null.
Certificates trusted_by_system(X509_STORE_CTX* check) {
  const SystemChain chain = build_chain(check);
  if (!chain || !is_trusted(chain)) return nullptr;
  Certificates all(sk_X509_new_null());
  const CERT_SIMPLE_CHAIN& links = *chain->rgpChain[0];
  for (DWORD i = 0; all && i < links.cElement; ++i) {
    const CERT_CONTEXT& link = *links.rgpElement[i]->pCertContext;
    const unsigned char* bytes = link.pbCertEncoded;
    X509* certificate = d2i_X509(nullptr, &bytes, static_cast<long>(link.cbCertEncoded));
    if (certificate != nullptr && sk_X509_push(all.get(), certificate) <= 0) X509_free(certificate);
  }
  return all;
}

int verify_with_system(X509_STORE_CTX* check, void*) {
  const Certificates trusted = trusted_by_system(check);
  if (trusted) X509_STORE_CTX_set0_trusted_stack(check, trusted.get());
  return X509_verify_cert(check);
}

}  // namespace

// OpenSSL's folder is wherever it was built for, and on Windows any user may be able to make that.
void load_system_roots(X509_STORE*) {}

void ask_system_verifier(SSL_CTX* context) {
  SSL_CTX_set_cert_verify_callback(context, verify_with_system, nullptr);
}

void ignore_planted_config() {
  if (!variable("OPENSSL_CONF")) OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace cochat::platform
