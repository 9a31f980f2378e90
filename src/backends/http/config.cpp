#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cstdlib>
#include <utility>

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

boost::json::object extra_body_from_env() {
  try {
    boost::json::value json = parse_json(variable("COCHAT_EXTRA_BODY", "{}"));
    if (json.is_object()) return std::move(json.get_object());
  } catch (const Error& error) {
    throw Error(ErrorKind::invalid_request, std::string("COCHAT_EXTRA_BODY: ") + error.what());
  }
  throw Error(ErrorKind::invalid_request, "COCHAT_EXTRA_BODY must be a JSON object");
}

void use_azure_from_env(ClientConfig& config) {
  const std::string token = variable("AZURE_OPENAI_AD_TOKEN");
  detail::AzureVariables& azure = config.azure_variables;
  azure.endpoint = config.base_url = variable("AZURE_OPENAI_ENDPOINT");
  azure.api_version = config.azure_api_version = variable("OPENAI_API_VERSION");
  azure.secret = token.empty() ? variable("AZURE_OPENAI_API_KEY") : token;
  azure.openai_key = std::exchange(config.api_key, token.empty() ? azure.secret : "");
  config.bearer_token = token;
}

/// `ALL_PROXY` often names a SOCKS proxy, which is for other programs.
std::string proxy_for_all_from_env() {
  const std::string url = variable("all_proxy", variable("ALL_PROXY"));
  const bool is_http = lower_case(url).starts_with("http://") || url.find("://") == url.npos;
  return is_http ? url : "";
}

Api api_from_env() {
  const std::string name = variable("COCHAT_API", "chat");
  if (name == "chat") return Api::chat_completions;
  if (name == "responses") return Api::responses;
  if (name == "messages") return Api::messages;
  throw Error(ErrorKind::invalid_request, "COCHAT_API must be chat, responses or messages");
}

/// Anthropic's SDKs take the URL without its version.
std::string anthropic_url_from_env() {
  std::string url = variable("ANTHROPIC_BASE_URL");
  if (url.empty()) return url;
  while (url.ends_with('/')) url.pop_back();
  const bool is_whole =
      url.ends_with("/v1") || url.ends_with("/messages") || url.find('?') != std::string::npos;
  return is_whole ? url : url + "/v1";
}

bool is_at_anthropic(std::string_view url) try {
  return transport::parse_url(trimmed(url), "").host == "api.anthropic.com";
} catch (const Error&) {
  return false;  // The client says what is wrong with it.
}

/// A URL from the environment gets only the key that goes with it. One that is `given` may get
/// either.
void use_anthropic_from_env(ClientConfig& config, std::string_view given) {
  config.organization.clear();
  config.project.clear();
  const std::string anthropic_url = anthropic_url_from_env();
  const std::string openai_url = variable("OPENAI_BASE_URL");
  const bool uses_openai_url = given.empty() && anthropic_url.empty() && !openai_url.empty();
  config.base_url = uses_openai_url ? openai_url : anthropic_url;
  if (!given.empty()) config.base_url = given;
  if (config.base_url.empty()) config.base_url = "https://api.anthropic.com/v1";

  const bool is_anthropic = is_at_anthropic(config.base_url);
  if (uses_openai_url && !is_anthropic) {
    config.api_key_source = "OPENAI_API_KEY, or use ANTHROPIC_BASE_URL for Anthropic's key";
    return;
  }
  const bool may_get_openai_key =
      uses_openai_url || (!given.empty() && (!is_anthropic || is_at_anthropic(openai_url)));
  const std::string token = variable("ANTHROPIC_AUTH_TOKEN");
  if (!may_get_openai_key || !token.empty()) config.api_key.clear();
  config.api_key = variable("ANTHROPIC_API_KEY", config.api_key);
  if (!config.api_key.empty() || token.empty()) return;
  config.bearer_token = token;
  config.api_key_source = "ANTHROPIC_AUTH_TOKEN";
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
  if (api == Api::messages) {
    use_anthropic_from_env(config, base_url);
  } else if (variable("OPENAI_BASE_URL").empty() && !variable("AZURE_OPENAI_ENDPOINT").empty()) {
    use_azure_from_env(config);
  }
  if (!base_url.empty()) config.base_url = base_url;
  return config;
}

}  // namespace cochat
