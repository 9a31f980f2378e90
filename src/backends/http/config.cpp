#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <utility>

#include "backends/http/hosting.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "platform/environment.hpp"

namespace cochat {
namespace {

/// An empty variable counts as unset.
std::string variable(const char* name, const std::string& fallback = "") {
  const std::string value = platform::variable(name).value_or("");
  const std::string_view text = trimmed(value);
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

template <class Value>
Value named_by(const char* name, const std::string& fallback,
               Value (*named)(std::string_view)) try {
  return named(variable(name, fallback));
} catch (const Error& error) {
  throw Error(error.kind(), std::string(name) + ": " + error.what());
}

CloudAccount account_from_env(const backends::Hosting& hosting) {
  const backends::Hosting::Variables& names = hosting.variables;
  CloudAccount account;
  account.cloud = hosting.cloud;
  account.endpoint = variable(names.endpoint);
  account.bearer_token = variable(names.bearer_token);
  if (account.bearer_token.empty()) account.api_key = variable(names.api_key);
  account.api_version = variable(names.api_version);
  account.project = variable(names.project[0], variable(names.project[1]));
  account.region = variable(names.region[0], variable(names.region[1]));
  if (hosting.cloud == Cloud::bedrock) {
    account.access_key_id = variable("AWS_ACCESS_KEY_ID");
    account.secret_access_key = variable("AWS_SECRET_ACCESS_KEY");
    account.session_token = variable("AWS_SESSION_TOKEN");
  }
  return account;
}

/// Azure is chosen by its endpoint, unless a URL that is `given` is elsewhere.
Cloud cloud_from_env(const wire::Dialect& dialect, std::string_view given) {
  if (!variable("COCHAT_CLOUD").empty()) return named_by("COCHAT_CLOUD", "", cloud_named);
  const auto is_on = [](const char* name) {
    return is_one_of_in_any_case(variable(name), {"true", "1"});
  };
  if (dialect.api == Api::gemini &&
      (is_on("GOOGLE_GENAI_USE_VERTEXAI") || is_on("GOOGLE_GENAI_USE_ENTERPRISE")))
    return Cloud::vertex;
  const backends::Hosting* azure = backends::find_hosting(Cloud::azure, dialect);
  if (azure == nullptr || !variable(dialect.provider->url_variable).empty()) return Cloud::none;
  const CloudAccount account = account_from_env(*azure);
  const bool applies = given.empty() || backends::applies_to(account, given);
  return !account.endpoint.empty() && applies ? Cloud::azure : Cloud::none;
}

/// What the account lacks is for the client to say, since a program may yet set it.
void use_cloud(ClientConfig& config, Cloud cloud, std::string_view given) {
  CloudAccount& account = config.cloud_account;
  account.cloud = cloud;
  if (const auto* hosting = backends::find_hosting(cloud, wire::dialect_of(config.api)))
    account = account_from_env(*hosting);
  if (!given.empty() && !backends::applies_to(account, given)) account.endpoint = given;
  config.base_url = account.endpoint;
  config.api_key.clear();
  if (cloud != Cloud::azure) config.organization = config.project = "";
}

/// The provider's SDKs take the URL without its version.
std::string url_from_env(const wire::Dialect& dialect) {
  std::string url = variable(dialect.provider->url_variable);
  if (url.empty() || !dialect.provider->shares_openai_url) return url;
  while (url.ends_with('/')) url.pop_back();
  const bool is_whole = url.ends_with(dialect.provider->version) ||
                        url.ends_with(dialect.paths.stream) || url.find('?') != std::string::npos;
  return is_whole ? url : url.append(dialect.provider->version);
}

/// For a provider other than OpenAI, whose variables come first. A URL from the environment gets
/// only the key that goes with it. One that is `given` may get either.
void use_own_variables(ClientConfig& config, const wire::Dialect& dialect, std::string_view given) {
  const wire::Provider& provider = *dialect.provider;
  config.organization.clear();
  config.project.clear();
  const std::string own_url = url_from_env(dialect);
  const std::string openai_url = variable(wire::openai.url_variable);
  const bool uses_openai_url =
      provider.shares_openai_url && given.empty() && own_url.empty() && !openai_url.empty();
  config.base_url = uses_openai_url ? openai_url : own_url;
  if (!given.empty()) config.base_url = given;
  if (config.base_url.empty()) config.base_url = provider.default_url;

  const bool is_at_provider = backends::is_at(provider, config.base_url);
  if (uses_openai_url && !is_at_provider) {
    config.api_key_source = std::string("OPENAI_API_KEY, or use ") + provider.url_variable +
                            " for the key in " + provider.key_variable;
    return;
  }
  const bool may_get_openai_key =
      uses_openai_url ||
      (!given.empty() && (!is_at_provider || backends::is_at(provider, openai_url)));
  const std::string token = variable(provider.token_variable);
  if (!may_get_openai_key || !token.empty()) config.api_key.clear();
  config.api_key =
      variable(provider.key_variable, variable(provider.other_key_variable, config.api_key));
  if (!config.api_key.empty() || token.empty()) return;
  config.bearer_token = token;
  config.api_key_source = provider.token_variable;
}

}  // namespace

ClientConfig ClientConfig::from_env() {
  return from_env_for(named_by("COCHAT_API", "chat", api_named));
}

ClientConfig ClientConfig::from_env_for(Api api, std::string_view base_url,
                                        std::optional<Cloud> cloud) {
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
  if (!cloud) cloud = cloud_from_env(dialect, base_url);
  if (*cloud != Cloud::none) {
    use_cloud(config, *cloud, base_url);
  } else if (dialect.provider != &wire::openai) {
    use_own_variables(config, dialect, base_url);
  }
  if (!base_url.empty()) config.base_url = base_url;
  return config;
}

}  // namespace cochat
