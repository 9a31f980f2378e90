#include "backends/http/secrets.hpp"

#include "base/headers.hpp"
#include "base/redaction.hpp"
#include "base/text.hpp"

namespace cochat::backends {
namespace {

std::vector<std::string> secrets_of(const transport::Target& target, const ClientConfig& config) {
  std::vector<std::string> secrets;
  const auto add_login = [&secrets](const transport::Url& url) {
    secrets.push_back(url.password.empty() ? url.user : url.password);  // A lone name is a token.
    secrets.push_back(without_scheme(url.basic_credentials()));
  };
  add_login(target.url);
  // AWS may quote what a short-term key was made of.
  for (const std::string& each :
       {config.cloud_account.secret_access_key, config.cloud_account.session_token}) {
    if (!each.empty()) secrets.push_back(each);
  }
  const ProxyConfig& proxies = config.proxy;
  for (const std::string& text : {proxies.url, proxies.http, proxies.https}) {
    if (text.find('@') == std::string::npos) continue;
    try {
      add_login(transport::parse_url(text.find("://") == text.npos ? "http://" + text : text, ""));
    } catch (const Error&) {
      continue;  // A proxy with a bad URL is never sent anything.
    }
  }
  for (const auto& [name, value] : target.headers) {
    if (is_secret_name(name) || find_header(config.secret_headers, name)) {
      secrets.push_back(without_scheme(std::string(trimmed(value))));
    }
  }
  for (const auto& [name, value] : target.url.parameters()) {
    if (is_secret_name(name)) secrets.push_back(value);
  }
  return secrets;
}

}  // namespace

Secrets::Secrets(const transport::Target& target, const ClientConfig& config)
    : secrets_(secrets_of(target, config)) {}

std::string shown_header_value(std::string_view name, const std::string& value) {
  if (!is_secret_name(name)) return value;
  return value.substr(0, value.size() - without_scheme(value).size()).append(redacted);
}

}  // namespace cochat::backends
