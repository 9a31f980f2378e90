#include "support/certificates.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <cstdio>
#include <random>
#include <stdexcept>

namespace cochat::test {

/// A new key and its certificate, which `issuer` signs, or else the key itself.
struct Certificates::Signed {
  Signed(const std::string& name, const Signed* issuer, const char* extension,
         const std::string& value, int days) {
    if (issuer == nullptr) issuer = this;
    X509* made = certificate.get();
    constexpr long day = 86400;
    X509_set_version(made, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), std::random_device()());
    X509_gmtime_adj(X509_getm_notBefore(made), -2 * day);
    X509_gmtime_adj(X509_getm_notAfter(made), days * day);
    const std::unique_ptr<X509_NAME, decltype(&X509_NAME_free)> subject(X509_NAME_new(),
                                                                        X509_NAME_free);
    X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_UTF8,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_subject_name(made, subject.get());
    X509_set_issuer_name(made, X509_get_subject_name(issuer->certificate.get()));
    X509_set_pubkey(made, key.get());
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer->certificate.get(), made, nullptr, nullptr, 0);
    for (const auto& [kind, text] : {std::pair(extension, value.c_str()),
                                     {"subjectKeyIdentifier", "hash"},
                                     {"authorityKeyIdentifier", "keyid:always"}}) {
      X509_EXTENSION* added = X509V3_EXT_conf(nullptr, &context, kind, text);
      if (added == nullptr) throw std::runtime_error(std::string("bad extension: ") + text);
      X509_add_ext(made, added, -1);
      X509_EXTENSION_free(added);
    }
    X509_sign(made, issuer->key.get(), EVP_sha256());
  }

  void save(const std::string& certificate_file, const std::string& key_file) const {
    using File = std::unique_ptr<BIO, decltype(&BIO_free)>;
    PEM_write_bio_X509(File(BIO_new_file(certificate_file.c_str(), "wb"), BIO_free).get(),
                       certificate.get());
    PEM_write_bio_PrivateKey(File(BIO_new_file(key_file.c_str(), "wb"), BIO_free).get(), key.get(),
                             nullptr, nullptr, 0, nullptr, nullptr);
  }

  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  std::unique_ptr<X509, decltype(&X509_free)> certificate{X509_new(), X509_free};
};

namespace {

bool is_ip_address(const std::string& name) {
  return name.find(':') != std::string::npos ||
         name.find_first_not_of("0123456789.") == std::string::npos;
}

}  // namespace

Certificates::Certificates()
    : ca_(std::make_shared<Signed>("cochat test CA", nullptr, "basicConstraints",
                                   "critical,CA:TRUE", 2)) {
  ca_->save(ca_file(), folder_.path("ca.key"));
}

std::string Certificates::hashed_name() const {
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "%08lx.0",
                X509_subject_name_hash(ca_->certificate.get()));
  return name.data();
}

ServerTls Certificates::server(const std::vector<std::string>& names) const {
  std::string list;
  for (const std::string& name : names) {
    list.append(list.empty() ? "" : ",").append(is_ip_address(name) ? "IP:" : "DNS:").append(name);
  }
  return issue("subjectAltName", list);
}

ServerTls Certificates::expired_server() const {
  return issue("subjectAltName", "IP:127.0.0.1", -1);
}

ServerTls Certificates::http2_server() const {
  ServerTls tls = server();
  tls.ca_file = ca_file();
  tls.offers_http2 = true;
  return tls;
}

TlsConfig Certificates::client() const {
  const ServerTls files = issue("extendedKeyUsage", "clientAuth");
  TlsConfig config;
  config.ca_file = ca_file();
  config.certificate_file = files.certificate_file;
  config.key_file = files.key_file;
  return config;
}

ServerTls Certificates::issue(const char* extension, const std::string& value, int days) const {
  const std::string number = std::to_string(++issued_);
  ServerTls files;
  files.certificate_file = folder_.path(number + ".pem");
  files.key_file = folder_.path(number + ".key");
  Signed("cochat test " + number, ca_.get(), extension, value, days)
      .save(files.certificate_file, files.key_file);
  return files;
}

}  // namespace cochat::test
