#include "backends/endpoint.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "protocol/redaction.hpp"
#include "protocol/utf8.hpp"
#include "transport/proxy_rules.hpp"

namespace cochat::backends {
namespace {

using transport::set_header;

std::string_view checked_key(std::string_view key) {
  key = protocol::trimmed(key);
  if (std::ranges::any_of(key, [](char c) { return c < ' ' || c > '~'; })) {
    throw Error(ErrorKind::invalid_request,
                "the API key has a line break or another character that a key cannot hold");
  }
  return key;
}

void remove_suffix(std::string& path, std::string_view suffix) {
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with(suffix)) path.resize(path.size() - suffix.size());
}

bool is_openai_or_azure(std::string_view host) {
  return host.ends_with(".openai.com") || host.ends_with(".azure.com") ||
         host.ends_with(".azure.us") || host.ends_with(".azure.cn");
}

bool sounds_secret(std::string_view name) {
  const std::string lower = protocol::lower_case(name);
  return std::ranges::any_of(
      std::array{"auth", "key", "token", "secret", "cookie", "sig"},
      [&](const char* word) { return lower.find(word) != std::string::npos; });
}

std::vector<std::string_view> secrets_of(const transport::Target& target) {
  std::vector<std::string_view> secrets{target.url.password};
  for (const auto& [name, value] : target.headers) {
    if (sounds_secret(name)) secrets.push_back(std::string_view(value).substr(value.find(' ') + 1));
  }
  for (std::string_view query = target.url.query; !query.empty();) {
    const std::string_view pair = query.substr(0, query.find('&'));
    const std::size_t equals = pair.find('=');
    if (sounds_secret(pair.substr(0, equals))) secrets.push_back(pair.substr(equals + 1));
    query.remove_prefix(std::min(query.size(), pair.size() + 1));
  }
  return secrets;
}

std::string advice_for(const Error& error, const transport::Target& target, bool is_azure) {
  if (error.status() == 401) {
    const bool has_key = !transport::find_header(target.headers, "Authorization").empty() ||
                         !transport::find_header(target.headers, "api-key").empty();
    return std::string(has_key ? "check the key in " : "no key was sent: set ") +
           (is_azure ? "AZURE_OPENAI_API_KEY" : "OPENAI_API_KEY") + " or ClientConfig::api_key";
  }
  if (error.status() == 404 || error.status() == 405) {
    return "check the model's name and the base URL; the path was " + target.url.path;
  }
  return error.status() / 100 == 3 && error.kind() == ErrorKind::malformed
             ? "only redirects with 307 or 308 are followed: check the base URL"
             : "";
}

}  // namespace

void set_bearer(Headers& headers, std::string_view token) {
  token = checked_key(token);
  if (!token.empty()) set_header(headers, "Authorization", "Bearer " + std::string(token));
}

Endpoint::Endpoint(const ClientConfig& config)
    : base_(transport::parse_url(protocol::trimmed(config.base_url), "the base URL")),
      is_azure_(!config.azure_api_version.empty()),
      model_(config.model) {
  remove_suffix(base_.path, "/chat/completions");
  if (is_azure_) {
    remove_suffix(base_.path, "/openai");
    if (base_.query.find("api-version=") == std::string::npos) {
      base_.query += base_.query.empty() ? "api-version=" : "&api-version=";
      base_.query += transport::percent_encode(config.azure_api_version);
    }
  }

  set_header(headers_, "User-Agent", transport::user_agent);
  set_header(headers_, "Accept", "application/json, text/event-stream");
  set_header(headers_, "Accept-Encoding", "identity");  // gzip would batch the tokens.
  set_header(headers_, "Content-Type", "application/json");
  set_header(headers_, "Authorization", base_.basic_credentials());
  if (!config.api_key_provider && is_azure_) {
    set_header(headers_, "api-key", checked_key(config.api_key));
  } else if (!config.api_key_provider) {
    set_bearer(headers_, config.api_key);
  }
  set_header(headers_, "OpenAI-Organization", config.organization);
  set_header(headers_, "OpenAI-Project", config.project);
  for (const auto& [name, value] : config.headers) set_header(headers_, name, value);
  std::erase_if(headers_, [](const auto& header) { return header.second.empty(); });
  proxy_ = transport::ProxyRules(config.proxy).proxy_for(base_);
  usual_ = target_for(base_.path + "/chat/completions", {});

  const bool wants_new_name =
      config.token_limit_name == TokenLimitName::automatic
          ? is_azure_ || is_openai_or_azure(base_.host)
          : config.token_limit_name == TokenLimitName::max_completion_tokens;
  if (wants_new_name) style_.token_limit_member = "max_completion_tokens";
  style_.sends_reasoning_with_calls = config.reasoning_replay != ReasoningReplay::never;
  style_.sends_other_reasoning = config.reasoning_replay == ReasoningReplay::always;
  style_.asks_for_usage = config.include_usage;
  style_.extra_body = config.extra_body;
}

std::shared_ptr<const transport::Target> Endpoint::target_for(const std::string& path,
                                                              const Headers& headers) const {
  transport::Url url = base_;
  url.path = path;
  Headers all = headers_;
  for (const auto& [name, value] : headers) set_header(all, name, value);
  return std::make_shared<const transport::Target>(std::move(url), std::move(all), proxy_);
}

transport::Request Endpoint::chat(ChatRequest&& request, const Headers& headers,
                                  bool is_streamed) const {
  if (request.model.empty()) request.model = model_;
  std::shared_ptr<const transport::Target> target = usual_;
  if (is_azure_ && base_.path.find("/openai/deployments/") == std::string::npos) {
    if (request.model.find_first_not_of('.') == std::string::npos) {
      throw Error(ErrorKind::invalid_request, "Azure needs a model: the name of the deployment");
    }
    const std::string deployment =
        "/openai/deployments/" + transport::percent_encode(request.model);
    target = target_for(base_.path + deployment + "/chat/completions", headers);
  } else if (!headers.empty()) {
    target = target_for(usual_->url.path, headers);
  }
  return {std::move(target), protocol::encode_request(std::move(request), style_, is_streamed)};
}

transport::Request Endpoint::models(const Headers& headers) const {
  const std::string& path = base_.path;
  const std::string root = is_azure_ ? path.substr(0, path.find("/openai/")) + "/openai" : path;
  return {target_for(root + "/models", headers), ""};
}

Error Endpoint::explain(const Error& error, const transport::Target& target) const {
  std::string message = error.what();
  ErrorDetails details = error.details();
  for (const std::string_view secret : secrets_of(target)) {
    for (std::string* text : {&message, &details.provider_type, &details.provider_code,
                              &details.param, &details.request_id}) {
      *text = protocol::redact_secret(*text, secret);
    }
  }
  const std::string advice = advice_for(error, target, is_azure_);
  if (!advice.empty()) message += " (" + advice + ")";
  return {error.kind(), message, std::move(details)};
}

}  // namespace cochat::backends
