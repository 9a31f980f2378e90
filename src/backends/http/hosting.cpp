#include "backends/http/hosting.hpp"

#include <algorithm>
#include <array>
#include <cochat/error.hpp>

#include "base/text.hpp"

namespace cochat::backends {
namespace {

/// Not all of azure.com, under which anyone can run a machine.
constexpr std::array<std::string_view, 8> azure_domains{
    ".openai.azure.com",           ".cognitiveservices.azure.com",
    ".services.ai.azure.com",      ".openai.azure.us",
    ".cognitiveservices.azure.us", ".openai.azure.cn",
    ".cognitiveservices.azure.cn", ".api.cognitive.microsoft.com"};

/// With a dated version, the path names the deployment. In the `v1` API, which needs no version and
/// refuses a dated one, the body does. Most dated versions lack Responses.
void set_azure_root(transport::Url& url, const wire::Dialect& dialect, wire::Operation operation,
                    const std::string& given_version) {
  const std::string version = dialect.api == Api::responses ? "" : given_version;
  const bool is_v1 = is_one_of(version, {"", "v1", "preview"}) || url.path.ends_with("/openai/v1");
  const std::size_t deployment = url.path.find("/openai/deployments/");
  remove_suffix(url.path, "/openai/v1");
  remove_suffix(url.path, "/openai");
  if (is_v1 && deployment == std::string::npos) {
    url.path += "/openai/v1";
  } else if (operation == wire::Operation::list_models) {
    url.path = url.path.substr(0, deployment) + "/openai";
  } else if (deployment == std::string::npos) {
    url.path += "/openai/deployments/{model}";
  }
  if (!is_v1 || version == "preview") url.add_parameter("api-version", version);
}

constexpr std::array hosting_table{
    Hosting{.cloud = Cloud::azure,
            .provider = &wire::openai,
            .variables = {"AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN",
                          "OPENAI_API_VERSION"},
            .domains = azure_domains,
            .key_header = "api-key",
            .set_root = set_azure_root},
};

}  // namespace

std::span<const Hosting> hostings() { return hosting_table; }

const Hosting* hosting_of(Cloud cloud) {
  const auto* found = std::ranges::find(hosting_table, cloud, &Hosting::cloud);
  return found != hosting_table.end() ? found : nullptr;
}

bool applies_to(const CloudAccount& account, std::string_view text) try {
  const Hosting* hosting = hosting_of(account.cloud);
  if (hosting == nullptr) return false;
  const transport::Url url = transport::parse_url(trimmed(text), "");
  const auto is_at = [&](std::string_view domain) { return url.host.ends_with(domain); };
  return (url.is_tls && std::ranges::any_of(hosting->domains, is_at)) ||
         url.origin() == transport::parse_url(account.endpoint, "").origin();
} catch (const Error&) {
  return false;  // The client says what is wrong with its URL.
}

void remove_suffix(std::string& path, std::string_view suffix) {
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with(suffix)) path.resize(path.size() - suffix.size());
}

}  // namespace cochat::backends
