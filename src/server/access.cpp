#include "server/access.hpp"

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <string>

#include "protocol/utf8.hpp"
#include "server/error_reply.hpp"

namespace cochat::server {
namespace {

/// The work depends on the length of `given` alone.
bool equal_in_constant_time(std::string_view given, std::string_view key) {
  volatile std::size_t difference = given.size() ^ key.size();
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
  }
  return difference == 0;
}

bool is_local_authority(std::string_view authority) {
  const std::size_t colon = authority.find_last_not_of("0123456789");
  if (colon != std::string_view::npos && authority[colon] == ':') {
    authority = authority.substr(0, colon);
  }
  if (authority.starts_with('[') && authority.ends_with(']')) {
    authority = authority.substr(1, authority.size() - 2);
  }
  if (boost::beast::iequals(authority, "localhost")) return true;
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(std::string(authority), error);
  return !error && is_loopback(address);
}

bool is_local_origin(std::string_view origin) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (origin.starts_with(scheme)) return is_local_authority(origin.substr(scheme.size()));
  }
  return false;
}

}  // namespace

bool is_loopback(const boost::asio::ip::address& address) {
  namespace ip = boost::asio::ip;
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    return ip::make_address_v4(ip::v4_mapped, address.to_v6()).is_loopback();
  }
  return address.is_loopback();
}

void require_key(const HttpRequest& request, std::string_view key) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = request.authorization;
  if (!boost::beast::iequals(value.substr(0, scheme.size()), scheme)) {
    throw refusal(401, ErrorKind::authentication,
                  "this server needs its key in the Authorization header");
  }
  if (!equal_in_constant_time(protocol::trimmed(value.substr(scheme.size())), key)) {
    throw refusal(401, ErrorKind::authentication, "the key is not this server's");
  }
}

void require_local(const HttpRequest& request) {
  const auto refuse = [](const std::string& header) {
    return refusal(403, ErrorKind::permission,
                   "the " + header + " header is not a loopback name, and the server has no key");
  };
  if (!std::ranges::all_of(request.hosts, is_local_authority)) throw refuse("Host");
  if (!std::ranges::all_of(request.origins, is_local_origin)) throw refuse("Origin");
}

}  // namespace cochat::server
