#pragma once

#include <boost/json/value.hpp>
#include <cochat/headers.hpp>
#include <string>
#include <string_view>

#include "mcp/protocol/message.hpp"

namespace cochat::mcp {

/// The revision that has no handshake, and the last one that has.
inline constexpr std::string_view modern_version = "2026-07-28";
inline constexpr std::string_view legacy_version = "2025-11-25";

/// Whether it is a revision with a handshake that cochat speaks.
bool is_legacy_version(std::string_view version) noexcept;

/// What to ask of a server, in either era.
struct Request {
  explicit Request(std::string_view method) : method(method) {}

  std::string_view method;
  json::object params;
  std::string_view tool;       ///< The tool to call, or empty.
  std::string_view arguments;  ///< Its JSON object, which is sent as written.
  Headers mirrored;            ///< The arguments that the modern era also wants as headers.
};

Request initialize_request(bool takes_forms);

/// One line. A call asks for progress under its own id.
std::string request_text(const Request& request, RequestId id, bool is_modern, bool takes_forms);

/// What a request of the modern era repeats in HTTP headers.
Headers modern_headers(const Request& request);

}  // namespace cochat::mcp
