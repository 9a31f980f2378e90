#pragma once

#include <cochat/headers.hpp>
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

  Url url;
  Headers headers;
  std::optional<Url> proxy;
  std::string origin;
  std::string authority;
  std::string path_and_query;
  std::string http1_lines;  ///< The head in HTTP/1.1, less its method and its length.
};

/// An HTTP request. Most calls of a client share one target.
struct Request {
  std::shared_ptr<const Target> target;
  std::string body;
};

/// Whether a header is known to hold no credential, which any of the user's may.
bool is_harmless_header(std::string_view name) noexcept;

/// The bytes before the body: of a POST if there is one, and otherwise of a GET.
std::string http1_head(const Target& target, std::size_t body_size);

/// The CONNECT request for a tunnel.
std::string tunnel_head(const Url& server, const Url& proxy);

}  // namespace cochat::transport
