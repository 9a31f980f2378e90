#pragma once

#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "backends/http/adaptations.hpp"
#include "backends/http/hosting.hpp"
#include "transport/net/proxy_rules.hpp"
#include "transport/request.hpp"
#include "wire/dialect.hpp"

namespace cochat::backends {

/// The HTTP request of a chat call, and what its answer should be.
struct ChatExchange {
  transport::Request request;
  const wire::Dialect* dialect;
  wire::Expectation expected;
  std::vector<std::string> dropped;
  std::optional<std::int64_t> own_limit = {};  ///< As `EncodedRequest::own_limit`.
  std::string why_not_moved = {};  ///< To the dialect's successor, if that was asked for.
};

/// Makes the HTTP requests for one server. Throws an `Error` of kind `invalid_request`.
class Endpoint {
 public:
  /// Whose account its requests are made on. Those for a caller's have nothing of the client's.
  enum class Account { of_client, of_caller };

  Endpoint(const ClientConfig& config, const transport::ProxyRules& proxies,
           Account account = Account::of_client);

  /// Where calls go that have no headers or deployment of their own.
  const transport::Target& usual() const noexcept { return *usual_; }
  /// `operation` is `stream`, `complete` or `count`.
  ChatExchange chat(ChatRequest&& request, const Headers& headers, wire::Operation operation,
                    const Adaptations& changes = {}, bool caches_prompt = false) const;
  /// Where an operation that the dialect has goes, with a call's `headers`.
  std::shared_ptr<const transport::Target> target_for(const wire::Dialect& dialect,
                                                      wire::Operation operation,
                                                      std::string_view model,
                                                      const Headers& headers) const;

  /// A call's `headers`, after the one for `key`.
  Headers with_key(std::string_view key, const Headers& headers) const;

  /// `error` with advice, where the fix is a setting.
  Error with_advice(const Error& error, const transport::Target& target) const;

 private:
  void set_key(Headers& headers, std::string_view key) const;
  void set_account(const ClientConfig& config);

  transport::Url url_for(const wire::Dialect& dialect, wire::Operation operation,
                         std::string_view model) const;

  /// A call's `headers`, with those that `request` was served with added to any of their name.
  Headers with_callers_headers(const ChatRequest& request, Headers headers) const;

  const wire::Dialect* dialect_;
  const Hosting* hosting_;  // Null without a cloud.
  Hosting::Place place_;
  transport::Url base_;
  bool has_one_target_;  // For all answers, whatever their model, streamed or not.
  std::string model_;
  std::string key_setting_;
  Headers headers_;
  std::optional<transport::Url> proxy_;
  std::shared_ptr<const transport::Target> usual_;
  wire::RequestStyle style_;
};

/// `key` without the space around it. Throws if it cannot be one.
std::string_view checked_key(std::string_view key);

}  // namespace cochat::backends
