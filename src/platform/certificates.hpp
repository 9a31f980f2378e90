#pragma once

// OpenSSL's `X509_STORE` and `SSL_CTX`. Its headers must follow those of Windows.
struct x509_store_st;
struct ssl_ctx_st;

namespace cochat::platform {

// To trust what the system trusts takes both of these. Each system needs only one.

/// Adds the certificates that OpenSSL was built to find, or that its variables name.
void load_system_roots(x509_store_st* store);
/// Has the system judge each chain first. OpenSSL still checks it, and the name.
void ask_system_verifier(ssl_ctx_st* context);

/// For a program's start. On Windows, it keeps OpenSSL from a config that no variable names: that
/// can load a DLL, and any user may be able to make the folder that OpenSSL was built for.
void ignore_planted_config();

}  // namespace cochat::platform
