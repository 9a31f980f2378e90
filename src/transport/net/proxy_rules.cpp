#include "transport/net/proxy_rules.hpp"

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <charconv>
#include <cochat/error.hpp>
#include <sstream>

#include "base/text.hpp"

namespace cochat::transport {
namespace {

namespace ip = asio::ip;

/// An IPv4 address becomes its IPv6 form, so that one comparison serves both.
std::optional<ip::address_v6> as_address(const std::string& text) {
  boost::system::error_code error;
  const ip::address address = ip::make_address(text, error);
  if (error) return std::nullopt;
  return address.is_v6() ? address.to_v6() : ip::make_address_v6(ip::v4_mapped, address.to_v4());
}

/// `range` is an address, alone or with a prefix length.
bool is_in_range(const ip::address_v6& address, const std::string& range) {
  const std::size_t slash = range.find('/');
  const std::optional<ip::address_v6> network = as_address(range.substr(0, slash));
  if (!network) return false;
  unsigned bits = 128;
  if (slash != std::string::npos) {
    std::from_chars(&range[slash + 1], range.data() + range.size(), bits);
    if (range.find(':') == std::string::npos) bits += 96;
  }
  const auto prefix = static_cast<unsigned short>(std::min(bits, 128U));
  return ip::network_v6(address, prefix).network() == ip::network_v6(*network, prefix).network();
}

bool is_covered(const Url& url, std::string entry) {
  if (entry == "*") return true;
  const std::string port = ':' + std::to_string(url.port);
  if (entry.ends_with(port) && !as_address(entry)) entry.resize(entry.size() - port.size());
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (const auto address = as_address(url.host)) return is_in_range(*address, entry);
  entry.erase(0, entry.find_first_not_of("*."));
  return url.host == entry || url.host.ends_with('.' + entry);
}

}  // namespace

ProxyRules::ProxyRules(const ProxyConfig& config)
    : config_(config), exceptions_{"localhost", "127.0.0.0/8", "::1", "0.0.0.0"} {
  std::string list = lower_case(config.no_proxy);
  std::ranges::replace(list, ',', ' ');
  std::istringstream entries(list);
  for (std::string entry; entries >> entry;) exceptions_.push_back(entry);
}

std::optional<Url> ProxyRules::proxy_for(const Url& url) const {
  std::string text = config_.url;
  if (text.empty()) {
    text = url.is_tls ? config_.https : config_.http;
    const auto covers = [&](const std::string& entry) { return is_covered(url, entry); };
    if (text.empty() || std::ranges::any_of(exceptions_, covers)) return std::nullopt;
  }
  if (text.find("://") == std::string::npos) text = "http://" + text;
  if (!text.starts_with("http://")) {
    throw Error(ErrorKind::invalid_request, "the proxy's URL must start with http://, not " +
                                                text.substr(0, text.find("://") + 3));
  }
  return parse_url(text, "the proxy's URL");
}

}  // namespace cochat::transport
