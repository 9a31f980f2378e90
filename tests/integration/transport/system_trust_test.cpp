// Whom a client trusts when it has been told nothing.

#ifdef _WIN32
#include "platform/windows/api.hpp"
// It needs the header above.
#include <wincrypt.h>
#endif

#include "support/calls.hpp"
#include "support/certificates.hpp"
#include "support/system.hpp"

namespace cochat::test::system_trust {

using testing::HasSubstr;

/// Makes a CA one of the system's for as long as it lives.
class SystemRoot {
 public:
  SystemRoot(const SystemRoot&) = delete;
  SystemRoot& operator=(const SystemRoot&) = delete;

#ifdef _WIN32
  explicit SystemRoot(const Certificates& certificates) {
    if (!is_under_wine())
      skip_test("Outside Wine, it would change what the user's own machine trusts.");
    const std::string text = read_file(certificates.ca_file());
    std::vector<BYTE> bytes(text.size());
    auto size = static_cast<DWORD>(bytes.size());
    CryptStringToBinaryA(text.c_str(), 0, CRYPT_STRING_BASE64HEADER, bytes.data(), &size, nullptr,
                         nullptr);
    store_ = CertOpenSystemStoreW(0, L"Root");
    CertAddEncodedCertificateToStore(store_, X509_ASN_ENCODING, bytes.data(), size,
                                     CERT_STORE_ADD_ALWAYS, &added_);
    CertControlStore(store_, 0, CERT_STORE_CTRL_COMMIT, nullptr);
  }
  ~SystemRoot() {
    CertDeleteCertificateFromStore(added_);
    CertCloseStore(store_, 0);
  }

 private:
  HCERTSTORE store_ = nullptr;
  PCCERT_CONTEXT added_ = nullptr;
#else
  explicit SystemRoot(const Certificates& certificates) {
    set_variable("SSL_CERT_FILE", certificates.ca_file());
  }
  ~SystemRoot() { unset_variable("SSL_CERT_FILE"); }
#endif
};

TEST(SystemTrust, TakesOnlyAValidCertificateOfItsRootsForThatHost) {
  const Certificates known;
  const Certificates unknown;
  const SystemRoot root(known);
  const ScriptServer good(answer_with("hi"), known.server());
  EXPECT_EQ(ask(good.config()), "hi");

  const auto refusal = [](const ServerTls& tls, const TlsConfig& trust = {}) -> std::string {
    const ScriptServer server(answer_with("hi"), tls);
    ClientConfig config = server.config();
    config.tls = trust;
    const Error error = failure_of(config);
    EXPECT_EQ(error.kind(), ErrorKind::tls);
    EXPECT_THAT(server.requests(), testing::IsEmpty());
    return error.what();
  };
  EXPECT_THAT(refusal(unknown.server()), HasSubstr("to trust a private CA"));
  EXPECT_THAT(refusal(known.server({"other.test"})), HasSubstr("mismatch"));
  EXPECT_THAT(refusal(known.expired_server()), HasSubstr("has expired"));
  ServerTls for_clients;
  const TlsConfig client = known.client();
  for_clients.certificate_file = client.certificate_file;
  for_clients.key_file = client.key_file;
  EXPECT_THAT(refusal(for_clients), HasSubstr("was refused"));
  // A file takes the place of the system's roots.
  EXPECT_THAT(refusal(known.server(), unknown.client()), HasSubstr("to trust a private CA"));
}

TEST(SystemTrust, AFolderCountsBesideIt) {
  const Certificates used;
  const TempDir folder;
  folder.write(used.hashed_name(), read_file(used.ca_file()));
  const ScriptServer server(answer_with("hi"), used.server());
  ClientConfig config = server.config();
  config.tls.ca_directory = folder.path();
  EXPECT_EQ(ask(config), "hi");
}

}  // namespace cochat::test::system_trust
