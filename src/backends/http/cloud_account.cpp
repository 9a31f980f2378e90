#include "backends/http/cloud_account.hpp"

#include <algorithm>

#include "backends/http/hosting.hpp"
#include "base/errors.hpp"
#include "base/headers.hpp"

namespace cochat::backends {
namespace {

[[noreturn]] void throw_lack(const Hosting& hosting, std::string_view what,
                             std::string_view where) {
  throw request_error("the cloud \"" + std::string(to_string(hosting.cloud)) + "\" needs " +
                      std::string(what) + ": set " + std::string(where));
}

std::string either_of(const std::array<const char*, 2>& variables) {
  return variables[0] + std::string(*variables[1] != '\0' ? " or " : "") + variables[1];
}

/// It becomes a part of a host's name.
std::string checked_label(const Hosting& hosting, std::string_view what, const std::string& label,
                          const std::array<const char*, 2>& variables) {
  const auto fits = [](char c) { return is_letter_or_digit(c) || c == '-'; };
  if (!label.empty() && std::ranges::all_of(label, fits)) return label;
  const std::string flaw = " of letters, digits and hyphens, not \"" + excerpt(label) + '"';
  throw_lack(hosting, std::string(what) + (label.empty() ? "" : flaw), either_of(variables));
}

std::string checked_region(const Hosting& hosting, const CloudAccount& account) {
  return checked_label(hosting, "a region", account.region, hosting.variables.region);
}

std::string vertex_host(const std::string& region) {
  if (region == "global") return "aiplatform.googleapis.com";
  if (region == "us" || region == "eu") return "aiplatform." + region + ".rep.googleapis.com";
  return region + "-aiplatform.googleapis.com";
}

std::string default_url(const Hosting& hosting, const CloudAccount& account) {
  std::string url(hosting.default_url);
  if (url.empty()) throw_lack(hosting, "a URL", hosting.variables.endpoint);
  const std::size_t mark = url.find('{');
  const std::string name = url.substr(mark, url.find('}') + 1 - mark);
  const std::string label =
      name == "{project}"
          ? checked_label(hosting, "a resource", account.project, hosting.variables.project)
          : checked_region(hosting, account);
  return url.replace(mark, name.size(), name == "{host}" ? vertex_host(label) : label);
}

bool has_credential(const ClientConfig& config) {
  const auto has_key = [](const Headers& headers) {
    return std::ranges::any_of(headers, is_key_header, &Headers::value_type::first);
  };
  return config.api_key_provider || !trimmed(config.api_key).empty() ||
         !config.bearer_token.empty() || has_key(config.headers) || has_key(config.secret_headers);
}

asio::awaitable<std::string> fresh_bedrock_key(CloudAccount account) {
  co_return bedrock_key(account,
                        std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

void settle_credential(ClientConfig& config, const Hosting& hosting) {
  const CloudAccount& account = config.cloud_account;
  if (config.api_key.empty() && config.bearer_token.empty()) {
    config.api_key = account.api_key;
    config.bearer_token = account.bearer_token;
  }
  if (hosting.cloud == Cloud::azure || has_credential(config)) return;
  if (hosting.cloud != Cloud::bedrock || account.access_key_id.empty() ||
      account.secret_access_key.empty())
    throw_lack(hosting, "a credential",
               config.api_key_source.empty() ? hosting.credentials : config.api_key_source);
  checked_region(hosting, account);
  config.api_key_provider = [account] { return fresh_bedrock_key(account); };
}

}  // namespace

void settle_account(ClientConfig& config) {
  CloudAccount& account = config.cloud_account;
  if (account.cloud == Cloud::none) return;
  const bool has_url = !trimmed(config.base_url).empty();
  if (has_url && account.cloud != Cloud::azure &&
      (is_at(wire::openai, config.base_url) ||
       is_at(*wire::dialect_of(config.api).provider, config.base_url))) {
    throw request_error(
        "the base URL is a provider's own, which must get no credential of the cloud \"" +
        std::string(to_string(account.cloud)) + "\": clear the URL, or choose the cloud \"none\"");
  }
  if (has_url && config.base_url != account.endpoint && !applies_to(account, config.base_url)) {
    account = CloudAccount();
    return;
  }
  const Hosting& hosting = *hosting_for(config);
  if (account.cloud == Cloud::vertex) {
    if (account.project.empty())
      throw_lack(hosting, "a project",
                 either_of(hosting.variables.project) + R"(, or the setting "project")");
    if (account.region.empty()) account.region = "global";
    checked_region(hosting, account);
  }
  if (!has_url)
    config.base_url = account.endpoint.empty() ? default_url(hosting, account) : account.endpoint;
  settle_credential(config, hosting);
}

const wire::Dialect& dialect_for(const ClientConfig& config) {
  const wire::Dialect& dialect = wire::dialect_of(config.api);
  const bool has_form = config.cloud_account.cloud == Cloud::vertex && dialect.on_vertex != nullptr;
  return has_form ? *dialect.on_vertex : dialect;
}

}  // namespace cochat::backends
