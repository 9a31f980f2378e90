#include "backends/http/azure.hpp"

#include <algorithm>
#include <cochat/error.hpp>
#include <utility>

#include "base/text.hpp"
#include "transport/url.hpp"

namespace cochat::backends {
namespace {

/// Not all of azure.com, under which anyone can run a machine.
bool is_azure_service(const transport::Url& url) {
  const Names domains{".openai.azure.com",           ".cognitiveservices.azure.com",
                      ".services.ai.azure.com",      ".openai.azure.us",
                      ".cognitiveservices.azure.us", ".openai.azure.cn",
                      ".cognitiveservices.azure.cn", ".api.cognitive.microsoft.com"};
  return url.is_tls && std::ranges::any_of(domains, [&](std::string_view domain) {
           return url.host.ends_with(domain);
         });
}

bool is_at_azure(const ClientConfig& config) {
  const transport::Url url = transport::parse_url(trimmed(config.base_url), "the base URL");
  if (is_azure_service(url)) return true;
  try {
    const transport::Url own = transport::parse_url(config.azure_variables.endpoint, "");
    return url.is_tls == own.is_tls && url.host == own.host && url.port == own.port;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void leave_azure_if_elsewhere(ClientConfig& config) {
  if (config.azure_variables.endpoint.empty() || is_at_azure(config)) return;
  const detail::AzureVariables azure = std::exchange(config.azure_variables, {});
  const bool had_token = config.bearer_token == azure.secret;
  if (had_token) config.bearer_token.clear();
  if (config.api_key == (had_token ? "" : azure.secret)) config.api_key = azure.openai_key;
  if (config.azure_api_version == azure.api_version) config.azure_api_version.clear();
}

}  // namespace cochat::backends
