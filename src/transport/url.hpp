#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat::transport {

/// An `http` or `https` URL.
struct Url {
  bool is_tls = false;
  std::string host;  ///< In lower case; an IPv6 address has no brackets.
  unsigned short port = 0;
  std::string path;   ///< Percent-encoded.
  std::string query;  ///< Percent-encoded, without the question mark.
  std::string user;
  std::string password;

  /// Such as "example.com:443".
  std::string host_and_port() const;
  /// The same without a default port, as in a `Host` header.
  std::string authority() const;
  /// Such as "https://example.com".
  std::string origin() const;
  /// The path and the query.
  std::string target() const;
  /// The value of an `Authorization` header for the user and password, or empty.
  std::string basic_credentials() const;
  /// The names and values in the query, percent-encoded.
  std::vector<std::pair<std::string, std::string>> parameters() const;

  /// Adds to the query, unless that has a parameter of this name.
  void add_parameter(std::string_view name, std::string_view value);
  /// Removes the user and password, and each parameter that has a secret name. A gateway's
  /// signature stays.
  void remove_credentials();
};

/// Throws an `Error` of kind `invalid_request` that calls the URL `subject`.
Url parse_url(std::string_view text, std::string_view subject);
/// Where a `Location` header leads, if that is an `http` or `https` URL.
std::optional<Url> resolve_location(const Url& base, std::string_view location);
/// `text` as one segment of a path. Only unreserved characters, and those of `also_plain`, stay.
std::string percent_encode(std::string_view text, const char* also_plain = "");

}  // namespace cochat::transport
