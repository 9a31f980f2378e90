#pragma once

#include <cochat/observer.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "transport/url.hpp"

namespace cochat::transport {

/// Such as "cochat/1.2.3".
extern const std::string_view user_agent;

/// An HTTP request: a POST if it has a body, and otherwise a GET.
struct Request {
  Url url;
  Headers headers;  ///< Set through `set_header`.
  std::string body;
};

/// Adds a header, in place of any of its name. Throws an `Error` of kind `invalid_request` for a
/// name or value that could change the request's meaning; the message does not show the value.
void set_header(Headers& headers, std::string_view name, std::string_view value);
/// The value of the first header of this name, or empty.
std::string_view find_header(const Headers& headers, std::string_view name);
/// Those that may go to another origin. Any header of the user's may be a credential.
Headers harmless_headers(const Headers& headers);

/// The bytes before the body.
std::string request_head(const Url& url, const Headers& headers, std::size_t body_size,
                         const std::optional<Url>& proxy);
/// The CONNECT request for a tunnel.
std::string tunnel_request(const Url& server, const Url& proxy);

}  // namespace cochat::transport
