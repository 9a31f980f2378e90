#include "server/access.hpp"

#include <algorithm>
#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>
#include <cstdint>

#include "base/text.hpp"
#include "server/error_reply.hpp"

namespace cochat::server {
namespace {

bool is_local_authority(std::string_view text) {
  const auto authority = boost::urls::parse_authority(text);
  if (!authority || authority->has_userinfo()) return false;
  if (equal_in_any_case(authority->encoded_host(), "localhost")) return true;
  boost::system::error_code error;
  const auto address =
      asio::ip::make_address(std::string(authority->encoded_host_address()), error);
  return !error && is_loopback(address);
}

bool is_local_origin(std::string_view origin) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (origin.starts_with(scheme)) return is_local_authority(origin.substr(scheme.size()));
  }
  return false;
}

/// Whether `request` comes from a page of one of `origins`, each as `checked_origin()` gives it.
bool is_from(const HttpRequest& request, const std::vector<std::string>& origins) {
  return request.origins.size() == 1 && std::ranges::count(origins, request.origins[0]) > 0;
}

bool is_list_of_names(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_letter_or_digit(c) || std::string_view("-_., ").find(c) != std::string_view::npos;
  });
}

}  // namespace

bool is_loopback(const asio::ip::address& address) {
  namespace ip = asio::ip;
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    return ip::make_address_v4(ip::v4_mapped, address.to_v6()).is_loopback();
  }
  return address.is_loopback();
}

std::string checked_origin(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  const auto url = boost::urls::parse_uri(lower);
  const auto check = [text](bool holds, const char* flaw) {
    if (holds) return;
    throw Error(ErrorKind::invalid_request, "the CORS origin \"" + excerpt(text) + "\" " + flaw +
                                                "; write one such as https://app.example.com");
  };
  check(lower.find('*') == std::string::npos, "has a wildcard, but each origin must be named");
  check(lower.find("://") != std::string::npos, "has no scheme");
  check(url && !url->encoded_host().empty(), "has no valid host");
  const std::uint16_t port = url->port_number();  // Boost 1.81 lets a large one wrap around.
  check(!url->has_port() || (port != 0 && url->port() == std::to_string(port)),
        "has no valid port");
  check(!url->has_userinfo() && url->encoded_path().size() <= 1 && !url->has_query() &&
            !url->has_fragment(),
        "has more than a scheme, a host and a port");
  std::string origin = std::string(url->scheme()) + "://" + std::string(url->encoded_host());
  const bool is_usual = port == 0 || (url->scheme() == "http" && port == 80) ||
                        (url->scheme() == "https" && port == 443);
  return is_usual ? origin : origin + ':' + std::to_string(port);
}

void refuse_other_pages(const HttpRequest& request, const std::vector<std::string>& origins,
                        bool has_key) {
  const auto refuse = [](const std::string& header) {
    return refusal(403, ErrorKind::permission,
                   "the " + header + " header is not a loopback name, and the server has no key");
  };
  if (!has_key && !std::ranges::all_of(request.hosts, is_local_authority)) throw refuse("Host");
  if (request.origins.empty() || is_from(request, origins)) return;
  if (!origins.empty()) {
    throw refusal(403, ErrorKind::permission,
                  "the Origin header is not one of this server's CORS origins");
  }
  if (!has_key && !std::ranges::all_of(request.origins, is_local_origin)) throw refuse("Origin");
}

bool is_preflight(const HttpRequest& request, const std::vector<std::string>& origins) {
  return request.method == "OPTIONS" && request.asks_for_method && is_from(request, origins);
}

Headers cors_headers(const HttpRequest& request, const std::vector<std::string>& origins) {
  if (origins.empty()) return {};
  Headers headers{{"Vary", "Origin"}};
  if (!is_from(request, origins)) return headers;
  headers.emplace_back("Access-Control-Allow-Origin", request.origins[0]);
  headers.emplace_back("Access-Control-Expose-Headers",
                       "X-Request-Id, Retry-After, Retry-After-Ms, X-Should-Retry");
  if (!is_preflight(request, origins)) return headers;
  headers.emplace_back("Access-Control-Allow-Methods", "GET, POST");
  // Each SDK has headers of its own, and "*" would not cover Authorization.
  if (is_list_of_names(request.asked_headers)) {
    headers.emplace_back("Access-Control-Allow-Headers", request.asked_headers);
  }
  headers.emplace_back("Access-Control-Max-Age", "600");
  return headers;
}

}  // namespace cochat::server
