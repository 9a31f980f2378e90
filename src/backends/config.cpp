#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cstdlib>

#include "protocol/utf8.hpp"

namespace cochat {
namespace {

/// An empty variable counts as unset.
std::string variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  const std::string_view text = protocol::trimmed(value != nullptr ? value : "");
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
  config.base_url = variable("AZURE_OPENAI_ENDPOINT");
  config.api_key = variable("AZURE_OPENAI_API_KEY");
  config.azure_api_version = variable("OPENAI_API_VERSION");
  if (config.azure_api_version.empty()) {
    throw Error(ErrorKind::invalid_request,
                "AZURE_OPENAI_ENDPOINT needs OPENAI_API_VERSION, such as 2024-10-21");
  }
  const std::string token = variable("AZURE_OPENAI_AD_TOKEN");
  if (token.empty()) return;
  config.api_key.clear();
  config.headers.emplace_back("Authorization", "Bearer " + token);
}

}  // namespace

ClientConfig ClientConfig::from_env() {
  ClientConfig config;
  config.base_url = variable("OPENAI_BASE_URL", config.base_url);
  config.api_key = variable("OPENAI_API_KEY");
  config.model = variable("OPENAI_MODEL");
  config.organization = variable("OPENAI_ORG_ID");
  config.project = variable("OPENAI_PROJECT_ID");
  config.extra_body = extra_body_from_env();
  config.tls.ca_file = variable("SSL_CERT_FILE");
  config.proxy.https = variable("https_proxy", variable("HTTPS_PROXY"));
  config.proxy.http = variable("http_proxy", variable("HTTP_PROXY"));
  config.proxy.no_proxy = variable("no_proxy", variable("NO_PROXY"));
  if (variable("OPENAI_BASE_URL").empty() && !variable("AZURE_OPENAI_ENDPOINT").empty()) {
    use_azure_from_env(config);
  }
  return config;
}

}  // namespace cochat
