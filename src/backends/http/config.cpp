#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cstdlib>
#include <utility>

#include "backends/http/hosting.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "transport/url.hpp"

namespace cochat {
namespace {

/// An empty variable counts as unset.
std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  const std::string_view text = trimmed(value != nullptr ? value : "");
  return text.empty() ? fallback : std::string(text);
}

json::object extra_body_from_env() {
  try {
    json::value json = parse_json(variable("COCHAT_EXTRA_BODY", "{}"));
    if (json.is_object()) return std::move(json.get_object());
  } catch (const Error& error) {
    throw request_error(std::string("COCHAT_EXTRA_BODY: ") + error.what());
  }
  throw request_error("COCHAT_EXTRA_BODY must be a JSON object");
}

/// `ALL_PROXY` often names a SOCKS proxy, which is for other programs.
std::string proxy_for_all_from_env() {
  const std::string url = variable("all_proxy", variable("ALL_PROXY"));
  const bool is_http = lower_case(url).starts_with("http://") || url.find("://") == url.npos;
  return is_http ? url : "";
}

Api api_from_env() try {
  return api_named(variable("COCHAT_API", "chat"));
} catch (const Error& error) {
  throw Error(error.kind(), std::string("COCHAT_API: ") + error.what());
}

/// Chooses the first cloud whose variables are set, unless a URL that is `given` is elsewhere.
void use_cloud(ClientConfig& config, const wire::Provider& provider, std::string_view given) {
  for (const backends::Hosting& hosting : backends::hostings()) {
    CloudAccount account;
    account.cloud = hosting.cloud;
    account.endpoint = variable(hosting.variables.endpoint);
    if (hosting.provider != &provider || account.endpoint.empty()) continue;
    if (!given.empty() && !backends::applies_to(account, given)) continue;
    account.bearer_token = variable(hosting.variables.bearer_token);
    if (account.bearer_token.empty()) account.api_key = variable(hosting.variables.api_key);
    account.api_version = variable(hosting.variables.api_version);
    config.base_url = account.endpoint;
    config.api_key.clear();
    config.cloud_account = std::move(account);
    return;
  }
}

/// The provider's SDKs take the URL without its version.
std::string url_from_env(const wire::Dialect& dialect) {
  std::string url = variable(dialect.provider->url_variable);
  if (url.empty()) return url;
  while (url.ends_with('/')) url.pop_back();
  const bool is_whole = url.ends_with(dialect.provider->version) ||
                        url.ends_with(dialect.paths.stream) || url.find('?') != std::string::npos;
  return is_whole ? url : url.append(dialect.provider->version);
}

bool is_at(const wire::Provider& provider, std::string_view url) try {
  return transport::parse_url(trimmed(url), "").host ==
         transport::parse_url(provider.default_url, "").host;
} catch (const Error&) {
  return false;  // The client says what is wrong with it.
}

/// For a provider other than OpenAI, whose variables come first. A URL from the environment gets
/// only the key that goes with it. One that is `given` may get either.
void use_own_variables(ClientConfig& config, const wire::Dialect& dialect, std::string_view given) {
  const wire::Provider& provider = *dialect.provider;
  config.organization.clear();
  config.project.clear();
  const std::string own_url = url_from_env(dialect);
  const std::string openai_url = variable(wire::openai.url_variable);
  const bool uses_openai_url = given.empty() && own_url.empty() && !openai_url.empty();
  config.base_url = uses_openai_url ? openai_url : own_url;
  if (!given.empty()) config.base_url = given;
  if (config.base_url.empty()) config.base_url = provider.default_url;

  const bool is_at_provider = is_at(provider, config.base_url);
  if (uses_openai_url && !is_at_provider) {
    config.api_key_source = std::string("OPENAI_API_KEY, or use ") + provider.url_variable +
                            " for the key in " + provider.key_variable;
    return;
  }
  const bool may_get_openai_key =
      uses_openai_url || (!given.empty() && (!is_at_provider || is_at(provider, openai_url)));
  const std::string token = variable(provider.token_variable);
  if (!may_get_openai_key || !token.empty()) config.api_key.clear();
  config.api_key = variable(provider.key_variable, config.api_key);
  if (!config.api_key.empty() || token.empty()) return;
  config.bearer_token = token;
  config.api_key_source = provider.token_variable;
}

}  // namespace

ClientConfig ClientConfig::from_env() { return from_env_for(api_from_env()); }

ClientConfig ClientConfig::from_env_for(Api api, std::string_view base_url) {
  ClientConfig config;
  config.api = api;
  config.base_url = variable("OPENAI_BASE_URL", config.base_url);
  config.api_key = variable("OPENAI_API_KEY");
  config.model = variable("OPENAI_MODEL");
  config.organization = variable("OPENAI_ORG_ID");
  config.project = variable("OPENAI_PROJECT_ID");
  config.extra_body = extra_body_from_env();
  config.tls.ca_file = variable("SSL_CERT_FILE");
  config.tls.ca_directory = variable("SSL_CERT_DIR");
  config.proxy.https = variable("https_proxy", variable("HTTPS_PROXY", proxy_for_all_from_env()));
  config.proxy.http = variable("http_proxy", variable("HTTP_PROXY", proxy_for_all_from_env()));
  config.proxy.no_proxy = variable("no_proxy", variable("NO_PROXY"));
  const wire::Dialect& dialect = wire::dialect_of(api);
  if (dialect.provider != &wire::openai) use_own_variables(config, dialect, base_url);
  if (variable(dialect.provider->url_variable).empty()) {
    use_cloud(config, *dialect.provider, base_url);
  }
  if (!base_url.empty()) config.base_url = base_url;
  return config;
}

}  // namespace cochat
