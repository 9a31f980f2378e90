#pragma once

#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/redaction.hpp"
#include "transport/request.hpp"

namespace cochat::backends {

/// The credentials that are sent to a target or to one of the proxies. After a redirect, that need
/// not be the target's own proxy.
class Secrets {
 public:
  Secrets(const transport::Target& target, const ClientConfig& config);

  const std::vector<std::string>& all() const noexcept { return secrets_; }
  std::string redact(std::string text) const { return redact_secrets(std::move(text), secrets_); }
  Error redact(const Error& error) const { return redact_secrets(error, secrets_); }

 private:
  std::vector<std::string> secrets_;
};

/// `value`, with `[REDACTED]` in place of the credential if `name` is that of one.
std::string shown_header_value(std::string_view name, const std::string& value);

}  // namespace cochat::backends
