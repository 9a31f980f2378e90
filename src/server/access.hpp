#pragma once

#include <boost/asio/ip/address.hpp>
#include <cochat/headers.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "server/request_parser.hpp"

namespace cochat::server {

bool is_loopback(const boost::asio::ip::address& address);

/// `text` as a browser writes that origin. Throws an `Error` of kind `invalid_request` if it is
/// none.
std::string checked_origin(std::string_view text);

/// Throws a 403 if `request` comes from a web page that may not call. With `origins`, only their
/// pages may. Without a key, `Host` must be loopback, and so must `Origin` if none is named: those
/// are the marks that a page leaves, with DNS rebinding or without, when it calls a local server.
void refuse_other_pages(const HttpRequest& request, const std::vector<std::string>& origins,
                        bool has_key);

/// Whether a browser asks if a page of one of `origins` may send a request.
bool is_preflight(const HttpRequest& request, const std::vector<std::string>& origins);

/// What any response to `request` says to a browser, on a server for the pages of `origins`.
Headers cors_headers(const HttpRequest& request, const std::vector<std::string>& origins);

}  // namespace cochat::server
