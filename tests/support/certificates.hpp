#pragma once

#include <cochat/config.hpp>
#include <memory>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/script_server.hpp"

namespace cochat::test {

/// A private CA, and the EC certificates that it signs. The files last as long as this object.
class Certificates {
 public:
  Certificates();

  std::string ca_file() const { return folder_.path("ca.pem"); }
  /// The name of that file in a folder of certificates.
  std::string hashed_name() const;
  /// A new certificate for a server with these host names and addresses.
  ServerTls server(const std::vector<std::string>& names = {"localhost", "127.0.0.1"}) const;
  /// One for 127.0.0.1 that ended yesterday.
  ServerTls expired_server() const;
  /// One for a server that offers HTTP/2, and whose `config()` trusts the CA.
  ServerTls http2_server() const;
  /// A new client certificate, in a config that also trusts the CA.
  TlsConfig client() const;

 private:
  ServerTls issue(const char* extension, const std::string& value, int days = 2) const;

  struct Signed;

  TempDir folder_;
  std::shared_ptr<const Signed> ca_;
  mutable int issued_ = 0;
};

}  // namespace cochat::test
