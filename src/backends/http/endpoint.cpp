#include "backends/http/endpoint.hpp"

#include <algorithm>

#include "backends/http/cloud_account.hpp"
#include "base/errors.hpp"
#include "base/headers.hpp"
#include "base/text.hpp"
#include "values/source.hpp"

namespace cochat::backends {
namespace {

constexpr std::string_view model_mark = "{model}";

bool is_openai_or_azure(std::string_view host) {
  return host.ends_with(".openai.com") || host.ends_with(".azure.com") ||
         host.ends_with(".azure.us") || host.ends_with(".azure.cn");
}

/// Appends `version`, unless the path ends in the likes of "/v1" or "/v1beta".
void add_version(std::string& path, std::string_view version) {
  const std::string_view last = std::string_view(path).substr(path.rfind('/') + 1);
  const bool has_one = last.starts_with('v') && last.find_first_of("0123456789") == 1;
  if (!has_one) path += version;
}

std::string key_setting_for(const ClientConfig& config, const Hosting* hosting) {
  if (!config.api_key_source.empty()) return config.api_key_source;
  const wire::Provider* provider = wire::dialect_of(config.api).provider;
  if (hosting != nullptr && hosting->serves(wire::dialect_of(config.api)))
    return std::string(hosting->credentials);
  std::string names = provider->key_variable;
  if (*provider->other_key_variable != '\0')
    names.append(", ").append(provider->other_key_variable);
  return names + " or ClientConfig::api_key";
}

std::string advice_for(const Error& error, const transport::Target& target,
                       const std::string& key_setting) {
  const bool has_key = std::ranges::any_of(target.headers, [](const auto& header) {
    return is_key_header(header.first) && !header.second.empty();
  });
  // Google has a 400 for a bad key, and a 403 for none.
  if (error.status() == 401 || error.details().provider_type == "API_KEY_INVALID" ||
      (!has_key && contains_any(error.what(), {"unregistered callers"}))) {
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
    throw request_error("the API key has a line break or another character that a key cannot hold");
  }
  return key;
}

Endpoint::Endpoint(const ClientConfig& config, const transport::ProxyRules& proxies,
                   Account account)
    : dialect_(&dialect_for(config)),
      hosting_(hosting_for(config)),
      place_{config.cloud_account.project, config.cloud_account.region,
             config.azure_api_version.empty() ? config.cloud_account.api_version
                                              : config.azure_api_version},
      base_(transport::parse_url(trimmed(config.base_url), "the base URL")),
      model_(config.model),
      key_setting_(account == Account::of_client ? key_setting_for(config, hosting_)
                                                 : "CallOptions::api_key") {
  if (account == Account::of_caller) base_.remove_credentials();
  if (dialect_->provider != &wire::openai && base_.host == "api.openai.com") {
    throw Error(ErrorKind::invalid_request,  // It would get another provider's key.
                "OpenAI does not serve the dialect \"" + std::string(dialect_->name) +
                    "\": set the base URL, such as " +
                    std::string(dialect_->provider->default_url));
  }
  remove_suffix(base_.path, "/chat/completions");
  remove_suffix(base_.path, dialect_->paths.stream);
  if (hosting_ != nullptr) {
    const bool names_project =
        hosting_->cloud == Cloud::vertex && base_.path.find("/projects/") != std::string::npos;
    if (!names_project) add_version(base_.path, hosting_->version);
  } else if (!dialect_->provider->shares_openai_url) {
    remove_suffix(base_.path, "/openai");  // Where it has chat completions.
    add_version(base_.path, dialect_->provider->version);
  }

  set_header(headers_, "User-Agent", transport::user_agent);
  set_header(headers_, "Accept", "application/json, text/event-stream");
  set_header(headers_, "Accept-Encoding", "identity");  // gzip would batch the tokens.
  set_header(headers_, "Content-Type", "application/json");
  if (const auto& [name, value] = dialect_->version_header; !name.empty()) {
    set_header(headers_, name, value);
  }
  if (account == Account::of_client) set_account(config);
  for (const auto& [name, value] : config.headers) {
    if (account == Account::of_client || !is_account_header(name))
      set_header(headers_, name, value);
  }
  for (const auto& [name, value] : config.secret_headers) set_header(headers_, name, value);
  std::erase_if(headers_, [](const auto& header) { return header.second.empty(); });
  proxy_ = proxies.proxy_for(base_);
  usual_ = std::make_shared<const transport::Target>(
      url_for(*dialect_, wire::Operation::stream, ""), headers_, proxy_);
  has_one_target_ = dialect_->paths.stream == dialect_->paths.complete &&
                    usual_->url.path.find(model_mark) == std::string::npos;

  const bool is_openai =
      (hosting_ != nullptr && hosting_->cloud == Cloud::azure) || is_openai_or_azure(base_.host);
  const bool wants_new_name =
      config.token_limit_name == TokenLimitName::automatic
          ? is_openai
          : config.token_limit_name == TokenLimitName::max_completion_tokens;
  if (wants_new_name) style_.token_limit_member = "max_completion_tokens";
  style_.insists_on_token_limit_member = config.token_limit_name != TokenLimitName::automatic;
  style_.sends_reasoning_with_calls = config.reasoning_replay != ReasoningReplay::never;
  style_.sends_other_reasoning = config.reasoning_replay == ReasoningReplay::always;
  style_.asks_for_usage = config.include_usage;
  style_.extra_body = config.extra_body;
  style_.host = base_.host;
  style_.sends_turns = config.reasoning_replay != ReasoningReplay::never;
  if (is_openai) style_.max_call_id_size = 40;
  style_.drop_unsupported = config.drop_unsupported;
  style_.default_max_tokens = config.default_max_tokens;
  style_.uses_thinking_budget = config.use_thinking_budget;
  style_.is_on_vertex = config.cloud_account.cloud == Cloud::vertex;
}

void Endpoint::set_key(Headers& headers, std::string_view key) const {
  key = checked_key(key);
  if (key.empty()) return;
  const std::string_view name = hosting_ != nullptr ? hosting_->key_header : dialect_->key_header;
  name.empty() ? set_bearer(headers, key) : set_header(headers, name, key);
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

transport::Url Endpoint::url_for(const wire::Dialect& dialect, wire::Operation operation,
                                 std::string_view model) const {
  const std::string_view target = dialect.path_of(operation, model);
  const std::string_view path = target.substr(0, target.find('?'));
  transport::Url url = base_;
  if (operation == wire::Operation::embed) remove_suffix(url.path, path);
  if (hosting_ != nullptr && hosting_->set_root != nullptr)
    hosting_->set_root(url, dialect, operation, place_);
  url.path += path;
  if (const std::size_t sign = target.find('='); sign != std::string_view::npos) {
    url.add_parameter(target.substr(0, sign).substr(path.size() + 1), target.substr(sign + 1));
  }
  return url;
}

std::shared_ptr<const transport::Target> Endpoint::target_for(const wire::Dialect& dialect,
                                                              wire::Operation operation,
                                                              std::string_view model,
                                                              const Headers& headers) const {
  const bool is_answer = operation <= wire::Operation::complete;
  if (has_one_target_ && is_answer && &dialect == dialect_ && headers.empty()) return usual_;
  for (const std::string_view prefix : dialect.model_prefixes) {
    if (model.starts_with(prefix)) model.remove_prefix(prefix.size());
  }
  transport::Url url = url_for(dialect, operation, model);
  if (const std::size_t mark = url.path.find(model_mark); mark != std::string::npos) {
    if (model.find_first_not_of('.') == std::string::npos) {
      throw request_error(
          "this server needs the name of a model or deployment, for the request's path: set it in "
          "the request, with --model or in OPENAI_MODEL");
    }
    url.path.replace(mark, model_mark.size(), transport::percent_encode(model, "@"));
  }
  Headers all = headers_;
  for (const auto& [name, value] : headers) set_header(all, name, value);
  return std::make_shared<const transport::Target>(std::move(url), std::move(all), proxy_);
}

Headers Endpoint::with_callers_headers(const ChatRequest& request, Headers headers) const {
  if (request.source.api() != dialect_->api) return headers;
  for (const auto& [name, value] : request.source.get()->headers) {
    const std::string own(
        find_header(headers, name).value_or(find_header(headers_, name).value_or("")));
    set_header(headers, name, own.empty() ? value : (own + ',').append(value));
  }
  return headers;
}

ChatExchange Endpoint::chat(ChatRequest&& request, const Headers& headers,
                            wire::Operation operation, const Adaptations& changes,
                            bool caches_prompt) const {
  if (request.model.empty()) request.model = model_;
  if (changes.asks_for_whole) operation = wire::Operation::complete;
  std::optional<wire::RequestStyle> own;  // Most calls need no copy.
  if (caches_prompt || changes != Adaptations()) {
    own.emplace(style_).changes = changes;
    own->caches_prompt = caches_prompt;
  }
  std::string why_not_moved;
  if (changes.moves_to_responses && dialect_->successor.hand_over != nullptr) {
    try {
      const wire::Dialect& next = wire::dialect_of(dialect_->successor.api);
      wire::RequestStyle style = own.value_or(style_);
      ChatRequest handed = dialect_->successor.hand_over(request, style);

      wire::EncodedRequest moved = next.encode(std::move(handed), style, operation);
      return {{target_for(next, operation, request.model, headers), std::move(moved.body)},
              &next,
              std::move(moved.expected),
              std::move(moved.dropped),
              moved.own_limit};
    } catch (const Error& error) {
      why_not_moved = error.what();
    }
  }
  std::shared_ptr<const transport::Target> target =
      target_for(*dialect_, operation, request.model, with_callers_headers(request, headers));
  wire::EncodedRequest encoded =
      dialect_->encode(std::move(request), own ? *own : style_, operation);
  return {{std::move(target), std::move(encoded.body)},
          dialect_,
          std::move(encoded.expected),
          std::move(encoded.dropped),
          encoded.own_limit,
          std::move(why_not_moved)};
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
