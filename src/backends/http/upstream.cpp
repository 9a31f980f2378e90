#include "backends/http/upstream.hpp"

#include "backends/http/hosting.hpp"
#include "policy/deadlines.hpp"

namespace cochat::backends {
namespace {

ClientConfig settled(ClientConfig config) {
  CloudAccount& account = config.cloud_account;
  if (!applies_to(account, config.base_url)) account = CloudAccount();
  if (config.api_key.empty() && config.bearer_token.empty()) {
    config.api_key = account.api_key;
    config.bearer_token = account.bearer_token;
  }
  Timeouts defaults;
  defaults.connect = std::chrono::seconds(10);
  defaults.first_token = std::chrono::seconds(600);
  defaults.idle = std::chrono::seconds(300);
  config.timeouts = policy::with_fallback(config.timeouts, defaults);
  return config;
}

}  // namespace

Upstream::Upstream(const asio::any_io_executor& executor, ClientConfig settings)
    : config(settled(std::move(settings))),
      dialect(wire::dialect_of(config.api)),
      proxies(config.proxy),
      endpoint(config, proxies),
      endpoint_for_call_keys(config, proxies, Endpoint::Account::of_caller),
      http(executor,
           {config.tls, config.pool, config.resolver, config.limits.header_bytes, config.http2},
           proxies, endpoint.usual().url) {}

}  // namespace cochat::backends
