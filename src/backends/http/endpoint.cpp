#include "backends/http/endpoint.hpp"

#include <algorithm>

#include "base/headers.hpp"
#include "base/text.hpp"
#include "values/embed_batches.hpp"
#include "wire/messages/request_encoder.hpp"
#include "wire/request/origin.hpp"
#include "wire/responses/dialect.hpp"
#include "wire/responses/from_chat.hpp"

namespace cochat::backends {
namespace {

void remove_suffix(std::string& path, std::string_view suffix) {
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with(suffix)) path.resize(path.size() - suffix.size());
}

/// Returns whether a request's path names its deployment. In Azure's `v1` API, which needs no
/// version and refuses a dated one, the body does.
bool set_azure_root(transport::Url& url, const std::string& version) {
  const bool is_v1 = version.empty() || version == "v1" || version == "preview" ||
                     url.path.ends_with("/openai/v1");
  const bool names_deployment = url.path.find("/openai/deployments/") != std::string::npos;
  remove_suffix(url.path, "/openai/v1");
  remove_suffix(url.path, "/openai");
  if (is_v1 && !names_deployment) url.path += "/openai/v1";
  if (!is_v1 || version == "preview") url.add_parameter("api-version", version);
  return !is_v1 && !names_deployment;
}

bool is_openai_or_azure(std::string_view host) {
  return host.ends_with(".openai.com") || host.ends_with(".azure.com") ||
         host.ends_with(".azure.us") || host.ends_with(".azure.cn");
}

std::string key_setting_for(const ClientConfig& config, bool is_azure) {
  if (!config.api_key_source.empty()) return config.api_key_source;
  std::string variable = is_azure ? "AZURE_OPENAI_API_KEY" : "OPENAI_API_KEY";
  if (config.api == Api::messages) variable = "ANTHROPIC_API_KEY";
  return variable + " or ClientConfig::api_key";
}

std::string advice_for(const Error& error, const transport::Target& target,
                       const std::string& key_setting) {
  if (error.status() == 401) {
    const bool has_key = std::ranges::any_of(target.headers, [](const auto& header) {
      return is_key_header(header.first) && !header.second.empty();
    });
    return (has_key ? "check the key in " : "no key was sent: set ") + key_setting;
  }
  if (error.status() == 404 || error.status() == 405) {
    return "check the model's name and the base URL; the path was " + target.url.path;
  }
  return error.status() / 100 == 3 && error.kind() == ErrorKind::malformed
             ? "only redirects with 307 or 308 are followed: check the base URL"
             : "";
}

}  // namespace

std::string_view checked_key(std::string_view key) {
  key = trimmed(key);
  if (std::ranges::any_of(key, [](char c) { return c < ' ' || c > '~'; })) {
    throw Error(ErrorKind::invalid_request,
                "the API key has a line break or another character that a key cannot hold");
  }
  return key;
}

Endpoint::Endpoint(const ClientConfig& config, const wire::Dialect& dialect,
                   const transport::ProxyRules& proxies, Account account)
    : api_(config.api),
      dialect_(&dialect),
      base_(transport::parse_url(trimmed(config.base_url), "the base URL")),
      is_azure_(!config.azure_api_version.empty() || !config.azure_variables.endpoint.empty()),
      model_(config.model),
      key_setting_(account == Account::of_client ? key_setting_for(config, is_azure_)
                                                 : "CallOptions::api_key") {
  if (account == Account::of_caller) base_.remove_credentials();
  if (api_ == Api::messages && base_.host == "api.openai.com") {  // It would get Anthropic's key.
    throw Error(
        ErrorKind::invalid_request,
        "OpenAI does not serve Messages: set the base URL, such as https://api.anthropic.com/v1");
  }
  remove_suffix(base_.path, "/chat/completions");
  remove_suffix(base_.path, dialect.path());
  if (api_ == Api::chat_completions) responses_ = wire::responses::make_dialect();
  responses_base_ = base_;
  if (is_azure_) set_azure_root(responses_base_, "");  // Most dated versions lack Responses.
  if (api_ == Api::responses) {
    base_ = responses_base_;
  } else if (is_azure_) {
    has_deployment_in_path_ = set_azure_root(base_, config.azure_api_version);
  }

  set_header(headers_, "User-Agent", transport::user_agent);
  set_header(headers_, "Accept", "application/json, text/event-stream");
  set_header(headers_, "Accept-Encoding", "identity");  // gzip would batch the tokens.
  set_header(headers_, "Content-Type", "application/json");
  dialect.set_headers(headers_);
  if (account == Account::of_client) set_account(config);
  for (const auto& [name, value] : config.headers) {
    if (account == Account::of_client || !is_account_header(name))
      set_header(headers_, name, value);
  }
  for (const auto& [name, value] : config.secret_headers) set_header(headers_, name, value);
  std::erase_if(headers_, [](const auto& header) { return header.second.empty(); });
  proxy_ = proxies.proxy_for(base_);
  usual_ = target_for(base_, dialect.path(), {});

  const bool wants_new_name =
      config.token_limit_name == TokenLimitName::automatic
          ? is_azure_ || is_openai_or_azure(base_.host)
          : config.token_limit_name == TokenLimitName::max_completion_tokens;
  if (wants_new_name) style_.token_limit_member = "max_completion_tokens";
  style_.insists_on_token_limit_member = config.token_limit_name != TokenLimitName::automatic;
  style_.sends_reasoning_with_calls = config.reasoning_replay != ReasoningReplay::never;
  style_.sends_other_reasoning = config.reasoning_replay == ReasoningReplay::always;
  style_.asks_for_usage = config.include_usage;
  style_.extra_body = config.extra_body;
  style_.host = base_.host;
  style_.sends_carried_turns = config.reasoning_replay != ReasoningReplay::never;
  if (is_azure_ || is_openai_or_azure(base_.host)) style_.max_call_id_size = 40;
  style_.drop_unsupported = config.drop_unsupported;
  style_.default_max_tokens = config.default_max_tokens;
  style_.uses_thinking_budget = config.use_thinking_budget;
}

void Endpoint::set_key(Headers& headers, std::string_view key) const {
  key = checked_key(key);
  if (key.empty()) return;
  is_azure_ ? set_header(headers, "api-key", key) : dialect_->set_key(headers, key);
}

void Endpoint::set_account(const ClientConfig& config) {
  set_header(headers_, "Authorization", base_.basic_credentials());
  if (!config.api_key_provider) {
    set_key(headers_, config.api_key);
    if (trimmed(config.api_key).empty()) set_bearer(headers_, checked_key(config.bearer_token));
  }
  set_header(headers_, "OpenAI-Organization", config.organization);
  set_header(headers_, "OpenAI-Project", config.project);
}

std::shared_ptr<const transport::Target> Endpoint::target_for(transport::Url url,
                                                              std::string_view path,
                                                              const Headers& headers) const {
  url.path += path;
  Headers all = headers_;
  for (const auto& [name, value] : headers) set_header(all, name, value);
  return std::make_shared<const transport::Target>(std::move(url), std::move(all), proxy_);
}

std::string Endpoint::path_for(const std::string& model, std::string_view path) const {
  if (!has_deployment_in_path_) return std::string(path);
  if (model.find_first_not_of('.') == std::string::npos) {
    throw Error(ErrorKind::invalid_request, "Azure needs a model: the name of the deployment");
  }
  return "/openai/deployments/" + transport::percent_encode(model).append(path);
}

Headers Endpoint::with_origin_headers(const ChatRequest& request, Headers headers) const {
  for (const auto& [name, value] : wire::origin_headers(request, dialect_->format())) {
    const std::string own(
        find_header(headers, name).value_or(find_header(headers_, name).value_or("")));
    set_header(headers, name, own.empty() ? value : (own + ',').append(value));
  }
  return headers;
}

ChatExchange Endpoint::chat(ChatRequest&& request, const Headers& headers, bool is_streamed,
                            const Adaptations& changes) const {
  if (request.model.empty()) request.model = model_;
  is_streamed = is_streamed && !changes.asks_for_whole;
  std::string why_not_moved;
  if (changes.moves_to_responses && responses_) {
    try {
      wire::EncodedRequest moved =
          wire::responses::encode_chat_request(request, adapted(style_, changes), is_streamed);
      return {{target_for(responses_base_, responses_->path(), headers), std::move(moved.body)},
              responses_.get(),
              moved.expected};
    } catch (const Error& error) {
      why_not_moved = error.what();
    }
  }
  std::shared_ptr<const transport::Target> target = usual_;
  if (const Headers own = with_origin_headers(request, headers);
      has_deployment_in_path_ || !own.empty()) {
    target = target_for(base_, path_for(request.model, dialect_->path()), own);
  }
  wire::EncodedRequest encoded =
      changes == Adaptations()
          ? dialect_->encode_request(std::move(request), style_, is_streamed)
          : dialect_->encode_request(std::move(request), adapted(style_, changes), is_streamed);
  return {{std::move(target), std::move(encoded.body)},
          dialect_,
          encoded.expected,
          std::move(why_not_moved)};
}

transport::Request Endpoint::count(ChatRequest&& request, const Headers& headers) const {
  if (request.model.empty()) request.model = model_;
  std::shared_ptr<const transport::Target> target =
      target_for(base_, path_for(request.model, "/messages/count_tokens"),
                 with_origin_headers(request, headers));
  return {std::move(target), wire::messages::encode_count_request(std::move(request), style_)};
}

transport::Request Endpoint::models(const Headers& headers) const {
  transport::Url root = base_;
  if (is_azure_ && !root.path.ends_with("/openai/v1")) {
    root.path = root.path.substr(0, root.path.find("/openai/")) + "/openai";
  }
  if (api_ == Api::messages) root.add_parameter("limit", "1000");  // Anthropic's pages hold 20.
  return {target_for(std::move(root), "/models", headers), ""};
}

std::shared_ptr<const transport::Target> Endpoint::embeddings(const std::string& model,
                                                              const Headers& headers) const {
  if (api_ == Api::messages) {
    throw values::no_embeddings_error(
        "the Messages API has no embeddings: use a client of another API for them");
  }
  transport::Url root = base_;
  remove_suffix(root.path, "/embeddings");
  return target_for(std::move(root), path_for(model, "/embeddings"), headers);
}

Headers Endpoint::with_key(std::string_view key, const Headers& headers) const {
  Headers all;
  set_key(all, key);
  all.insert(all.end(), headers.begin(), headers.end());
  return all;
}

Error Endpoint::with_advice(const Error& error, const transport::Target& target) const {
  const std::string advice = advice_for(error, target, key_setting_);
  if (advice.empty()) return error;
  return {error.kind(), error.what() + (" (" + advice + ')'), error.details()};
}

}  // namespace cochat::backends
