#pragma once

#include <cochat/config.hpp>
#include <span>
#include <string_view>

#include "transport/url.hpp"
#include "wire/dialect.hpp"

namespace cochat::backends {

/// How a cloud changes the URL and the credentials of a dialect.
struct Hosting {
  /// The variables that set a `CloudAccount`. The first chooses the cloud.
  struct Variables {
    const char* endpoint;
    const char* api_key;
    const char* bearer_token;
    const char* api_version;
  };

  Cloud cloud;
  const wire::Provider* provider;  ///< Whose dialects its variables apply to.
  Variables variables;
  std::span<const std::string_view> domains;  ///< Where only the cloud's own services are.
  std::string_view key_header;
  /// Turns the base URL into what an operation's path follows. It may add "{model}".
  void (*set_root)(transport::Url& url, const wire::Dialect& dialect, wire::Operation operation,
                   const std::string& version);
};

std::span<const Hosting> hostings();

/// Null for `Cloud::none`.
const Hosting* hosting_of(Cloud cloud);

/// Whether the URL `text` is at the account's endpoint or at a host of its cloud's.
bool applies_to(const CloudAccount& account, std::string_view text);

/// Removes `suffix` and any slashes from the end of `path`.
void remove_suffix(std::string& path, std::string_view suffix);

}  // namespace cochat::backends
