#pragma once

#include <boost/asio/ip/address.hpp>
#include <string_view>

#include "server/request_parser.hpp"

namespace cochat::server {

bool is_loopback(const boost::asio::ip::address& address);

/// Throws a 401 unless `request` has `key` as its bearer key. The time that it takes says nothing
/// of the key.
void require_key(const HttpRequest& request, std::string_view key);
/// Throws a 403 if `Host` or `Origin` is not loopback: the marks that a web page leaves, with DNS
/// rebinding or without, when it calls a local server.
void require_local(const HttpRequest& request);

}  // namespace cochat::server
