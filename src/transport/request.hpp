#pragma once

#include <cochat/observer.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "transport/url.hpp"

namespace cochat::transport {

/// Such as "cochat/1.2.3".
extern const std::string_view user_agent;

/// All of a request but its body, with what every use of it needs worked out once.
struct Target {
  /// `fields` are set through `set_header`, and `through` is the proxy.
  Target(Url to, Headers fields, std::optional<Url> through);

  /// The bytes before the body: of a POST if there is one, and otherwise of a GET.
  std::string head(std::size_t body_size) const;

  Url url;
  Headers headers;
  std::optional<Url> proxy;
  std::string origin;
  std::string lines;  ///< The head, less its method and its length.
};

/// An HTTP request. Most calls of a client share one target.
struct Request {
  std::shared_ptr<const Target> target;
  std::string body;
};

/// Adds a header, in place of any of its name. Throws an `Error` of kind `invalid_request` for a
/// name or value that could change the request's meaning; the message does not show the value.
void set_header(Headers& headers, std::string_view name, std::string_view value);
/// The value of the first header of this name, or empty.
std::string_view find_header(const Headers& headers, std::string_view name);
/// Those that may go to another origin. Any header of the user's may be a credential.
Headers harmless_headers(const Headers& headers);

/// The CONNECT request for a tunnel.
std::string tunnel_request(const Url& server, const Url& proxy);

}  // namespace cochat::transport
