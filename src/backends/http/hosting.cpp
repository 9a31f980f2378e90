#include "backends/http/hosting.hpp"

#include <algorithm>
#include <array>
#include <cochat/error.hpp>

#include "base/errors.hpp"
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
                    const Hosting::Place& place) {
  const std::string version = dialect.api == Api::responses ? "" : place.api_version;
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

/// The list of models is the same for all projects.
void set_vertex_root(transport::Url& url, const wire::Dialect&, wire::Operation operation,
                     const Hosting::Place& place) {
  const std::size_t project = url.path.find("/projects/");
  if (operation == wire::Operation::list_models) {
    url.path = url.path.substr(0, project);
    return;
  }
  if (project == std::string::npos)
    url.path += "/projects/" + transport::percent_encode(place.project);
  if (url.path.find("/locations/") == std::string::npos) url.path += "/locations/" + place.region;
}

constexpr std::string_view vertex_credentials =
    "ClientConfig::api_key_provider, or --key-command 'gcloud auth print-access-token'";
constexpr std::string_view bedrock_credentials =
    "AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";

constexpr std::array hosting_table{
    Hosting{.cloud = Cloud::azure,
            .api = Api::chat_completions,
            .variables = {"AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN",
                          "OPENAI_API_VERSION"},
            .credentials = "AZURE_OPENAI_API_KEY or ClientConfig::api_key",
            .domains = azure_domains,
            .key_header = "api-key",
            .set_root = set_azure_root},
    Hosting{.cloud = Cloud::vertex,
            .api = Api::gemini,
            .variables = {.endpoint = "GOOGLE_VERTEX_BASE_URL",
                          .project = {"GOOGLE_CLOUD_PROJECT", ""},
                          .region = {"GOOGLE_CLOUD_LOCATION", ""}},
            .credentials = vertex_credentials,
            .default_url = "https://{host}",
            .version = "/v1beta1",
            .set_root = set_vertex_root},
    Hosting{.cloud = Cloud::vertex,
            .api = Api::messages,
            .variables = {.endpoint = "ANTHROPIC_VERTEX_BASE_URL",
                          .project = {"ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"},
                          .region = {"CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"}},
            .credentials = vertex_credentials,
            .default_url = "https://{host}",
            .version = "/v1",
            .set_root = set_vertex_root},
    Hosting{.cloud = Cloud::bedrock,
            .api = Api::chat_completions,
            .variables = {.endpoint = "AWS_BEDROCK_BASE_URL",
                          .api_key = "AWS_BEARER_TOKEN_BEDROCK",
                          .region = {"AWS_REGION", "AWS_DEFAULT_REGION"}},
            .credentials = bedrock_credentials,
            .default_url = "https://bedrock-mantle.{region}.api.aws/openai/v1"},
    Hosting{.cloud = Cloud::bedrock,
            .api = Api::messages,
            .variables = {.endpoint = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
                          .api_key = "AWS_BEARER_TOKEN_BEDROCK",
                          .region = {"AWS_REGION", "AWS_DEFAULT_REGION"}},
            .credentials = bedrock_credentials,
            .default_url = "https://bedrock-mantle.{region}.api.aws/anthropic",
            .version = "/v1"},
    Hosting{
        .cloud = Cloud::foundry,
        .api = Api::messages,
        .variables = {.endpoint = "ANTHROPIC_FOUNDRY_BASE_URL",
                      .api_key = "ANTHROPIC_FOUNDRY_API_KEY",
                      .project = {"ANTHROPIC_FOUNDRY_RESOURCE", ""}},
        .credentials = "ANTHROPIC_FOUNDRY_API_KEY, ClientConfig::api_key_provider or --key-command",
        .default_url = "https://{project}.services.ai.azure.com/anthropic",
        .version = "/v1",
        .key_header = "x-api-key"},
};

constexpr std::array<std::string_view, 5> cloud_names{"none", "azure", "vertex", "bedrock",
                                                      "foundry"};

}  // namespace

const Hosting* find_hosting(Cloud cloud, const wire::Dialect& dialect) {
  const auto found = std::ranges::find_if(hosting_table, [&](const Hosting& each) {
    return each.cloud == cloud && each.serves(dialect);
  });
  return found != hosting_table.end() ? &*found : nullptr;
}

const Hosting* hosting_for(const ClientConfig& config) {
  const Cloud cloud = config.azure_api_version.empty() ? config.cloud_account.cloud : Cloud::azure;
  if (cloud == Cloud::none) return nullptr;
  if (cloud == Cloud::azure) return &hosting_table.front();  // In any dialect.
  if (const Hosting* hosting = find_hosting(cloud, wire::dialect_of(config.api))) return hosting;
  std::string served;
  for (const Hosting& each : hosting_table) {
    if (each.cloud != cloud) continue;
    served.append(served.empty() ? "" : " or ").append(to_string(each.api));
    if (each.api == Api::chat_completions) served += ", responses";
  }
  throw request_error("the cloud \"" + std::string(to_string(cloud)) +
                      "\" does not serve the dialect \"" + std::string(to_string(config.api)) +
                      "\": set the api to " + served);
}

bool applies_to(const CloudAccount& account, std::string_view text) try {
  const auto hosting = std::ranges::find(hosting_table, account.cloud, &Hosting::cloud);
  if (hosting == hosting_table.end()) return false;
  const transport::Url url = transport::parse_url(trimmed(text), "");
  const auto is_under = [&](std::string_view domain) { return url.host.ends_with(domain); };
  return (url.is_tls && std::ranges::any_of(hosting->domains, is_under)) ||
         url.origin() == transport::parse_url(trimmed(account.endpoint), "").origin();
} catch (const Error&) {
  return false;  // The client says what is wrong with its URL.
}

bool is_at(const wire::Provider& provider, std::string_view url) try {
  return transport::parse_url(trimmed(url), "").host ==
         transport::parse_url(provider.default_url, "").host;
} catch (const Error&) {
  return false;  // The client says what is wrong with it.
}

void remove_suffix(std::string& path, std::string_view suffix) {
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with(suffix)) path.resize(path.size() - suffix.size());
}

}  // namespace cochat::backends

std::string_view cochat::to_string(Cloud cloud) {
  return backends::cloud_names.at(static_cast<std::size_t>(cloud));
}

cochat::Cloud cochat::cloud_named(std::string_view name) {
  const auto found = std::ranges::find(backends::cloud_names, lower_case(name));
  if (found == backends::cloud_names.end())
    throw request_error("the cloud must be vertex, bedrock, foundry, azure or none");
  return static_cast<Cloud>(found - backends::cloud_names.begin());
}
