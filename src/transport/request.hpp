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
  bool is_delete = false;
  /// Whether the request is sent again if a kept connection turns out to be dead, although the
  /// server may just have run it.
  bool is_repeatable = true;

  /// POST if there is a body, and otherwise GET or DELETE.
  std::string_view method(bool has_body) const noexcept {
    if (has_body) return "POST";
    return is_delete ? "DELETE" : "GET";
  }
};

/// An HTTP request. Most calls of a client share one target.
struct Request {
  std::shared_ptr<const Target> target;
  std::string body;
};

/// Whether a header is known to hold no credential, which any of the user's may.
bool is_harmless_header(std::string_view name) noexcept;

/// The bytes before the body.
std::string http1_head(const Target& target, std::size_t body_size);

/// The CONNECT request for a tunnel.
std::string tunnel_head(const Url& server, const Url& proxy);

}  // namespace cochat::transport
