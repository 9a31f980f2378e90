#include "transport/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/params_encoded_view.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>
#include <charconv>
#include <cochat/error.hpp>
#include <cochat/headers.hpp>

#include "base/base64.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace cochat::transport {
namespace {

namespace urls = boost::urls;

/// 0 if it is absent or out of range. Boost.URL 1.81's `port_number()` wraps around.
unsigned short port_of(const urls::url_view_base& url) {
  const std::string_view digits = url.port();
  unsigned short port = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), port);
  return port;
}

/// What is wrong with `url`, or empty.
std::string_view flaw_of(const urls::url_view_base& url) {
  if (url.scheme_id() != urls::scheme::http && url.scheme_id() != urls::scheme::https) {
    return "it must start with http:// or https://";
  }
  if (url.encoded_host().empty()) return "it has no host";
  if (url.encoded_host().find('%') != std::string_view::npos) return "its host has a % in it";
  if (!url.port().empty() && port_of(url) == 0) return "its port must be from 1 to 65535";
  return "";
}

Url to_url(urls::url parsed) {
  parsed.normalize_authority();
  Url url;
  url.is_tls = parsed.scheme_id() == urls::scheme::https;
  url.host = parsed.host_address();
  url.port = port_of(parsed);
  if (url.port == 0) url.port = url.is_tls ? 443 : 80;
  url.path = std::string_view(parsed.encoded_path());
  url.query = std::string_view(parsed.encoded_query());
  url.user = parsed.user();
  url.password = parsed.password();
  return url;
}

/// `text` without what may be a password or a key, for a message.
std::string quotable(std::string_view text) {
  const std::size_t at = text.rfind('@');
  // That may be in a query, or the question mark in a password.
  if (at != std::string_view::npos && text.find('?') < at) return "[REDACTED]";
  const std::string_view rest = at == std::string_view::npos ? text : text.substr(at);
  return (rest.size() < text.size() ? "[REDACTED]" : "") +
         std::string(rest.substr(0, rest.find('?')));
}

}  // namespace

std::string Url::host_and_port() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return (is_ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

std::string Url::authority() const {
  std::string text = host_and_port();
  if (port == (is_tls ? 443 : 80)) text.erase(text.rfind(':'));
  return text;
}

std::string Url::origin() const { return (is_tls ? "https://" : "http://") + authority(); }

std::string Url::target() const {
  return (path.empty() ? "/" : path) + (query.empty() ? "" : "?") + query;
}

std::string Url::basic_credentials() const {
  if (user.empty() && password.empty()) return "";
  return with_base64("Basic ", user + ':' + password);
}

std::vector<std::pair<std::string, std::string>> Url::parameters() const {
  std::vector<std::pair<std::string, std::string>> all;
  const urls::params_encoded_view parsed(query);
  for (const auto& each : parsed)
    all.emplace_back(std::string_view(each.key), std::string_view(each.value));
  return all;
}

void Url::add_parameter(std::string_view name, std::string_view value) {
  urls::url url;
  if (!query.empty()) url.set_encoded_query(query);
  if (url.params().contains(name)) return;
  // Boost.URL would leave a "+", which servers read as a space.
  query.append(query.empty() ? "" : "&").append(percent_encode(name) + '=' + percent_encode(value));
}

void Url::remove_credentials() {
  user.clear();
  password.clear();
  if (query.empty()) return;
  urls::url url;
  url.set_encoded_query(query);
  for (const auto& [name, value] : parameters()) {
    const std::string lower = lower_case(name);
    if (is_secret_name(name) && lower != "sig" && !lower.ends_with("signature"))
      url.encoded_params().erase(urls::pct_string_view(name));
  }
  query = std::string_view(url.encoded_query());
}

Url parse_url(std::string_view text, std::string_view subject) {
  const auto parsed = urls::parse_uri(text);
  std::string_view flaw = parsed ? flaw_of(*parsed) : "it has a character that a URL cannot hold";
  if (text.find("://") == std::string_view::npos) flaw = flaw_of(urls::url_view());
  if (flaw.empty()) return to_url(*parsed);
  throw request_error(std::string(subject) + " \"" + quotable(text) +
                      "\" is bad: " + std::string(flaw));
}

std::optional<Url> resolve_location(const Url& base, std::string_view location) {
  const auto reference = urls::parse_uri_reference(location);
  urls::url resolved;
  if (!reference ||
      !urls::resolve(urls::url(base.origin() + base.target()), *reference, resolved) ||
      !flaw_of(resolved).empty()) {
    return std::nullopt;
  }
  return to_url(std::move(resolved));
}

std::string percent_encode(std::string_view text, const char* also_plain) {
  return urls::encode(text, urls::unreserved_chars + also_plain);
}

}  // namespace cochat::transport
