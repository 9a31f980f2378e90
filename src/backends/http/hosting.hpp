#pragma once

#include <array>
#include <cochat/config.hpp>
#include <span>
#include <string_view>

#include "transport/url.hpp"
#include "wire/dialect.hpp"

namespace cochat::backends {

/// How a cloud changes the URL and the credentials of a dialect.
struct Hosting {
  /// The variables that set a `CloudAccount`. Of two, the first that is set counts.
  struct Variables {
    const char* endpoint;
    const char* api_key = "";
    const char* bearer_token = "";
    const char* api_version = "";
    std::array<const char*, 2> project = {"", ""};
    std::array<const char*, 2> region = {"", ""};
  };

  /// What of an account a path depends on.
  struct Place {
    std::string project;
    std::string region;
    std::string api_version;
  };

  Cloud cloud;
  Api api;  ///< It is also about the other dialects of that one's provider.
  Variables variables;
  std::string_view credentials;  ///< Where a user sets them.
  /// With "{project}" and "{region}", or for Vertex "{host}". Empty if an account names its own.
  std::string_view default_url = {};
  std::string_view version = {};                   ///< What a base URL may lack.
  std::span<const std::string_view> domains = {};  ///< Where only the cloud's own services are.
  std::string_view key_header = {};                ///< Empty: the key is a bearer token.
  /// Turns the base URL into what an operation's path follows. It may add "{model}".
  void (*set_root)(transport::Url& url, const wire::Dialect& dialect, wire::Operation operation,
                   const Place& place) = nullptr;

  bool serves(const wire::Dialect& dialect) const {
    return dialect.provider == wire::dialect_of(api).provider;
  }
};

/// Null if `cloud` does not serve `dialect`.
const Hosting* find_hosting(Cloud cloud, const wire::Dialect& dialect);

/// That of a client, or null if it has no cloud. Throws an `Error` of kind `invalid_request`.
const Hosting* hosting_for(const ClientConfig& config);

/// Whether the URL `text` is at the account's endpoint or at a host of its cloud's.
bool applies_to(const CloudAccount& account, std::string_view text);

/// Whether `url` is at the provider's own host.
bool is_at(const wire::Provider& provider, std::string_view url);

/// Removes `suffix` and any slashes from the end of `path`.
void remove_suffix(std::string& path, std::string_view suffix);

}  // namespace cochat::backends
