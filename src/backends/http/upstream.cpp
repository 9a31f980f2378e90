#include "backends/http/upstream.hpp"

#include "backends/http/cloud_account.hpp"
#include "policy/deadlines.hpp"

namespace cochat::backends {
namespace {

ClientConfig settled(ClientConfig config) {
  settle_account(config);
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
      dialect(dialect_for(config)),
      proxies(config.proxy),
      endpoint(config, proxies),
      endpoint_for_call_keys(config, proxies, Endpoint::Account::of_caller),
      http(executor,
           {config.tls, config.pool, config.resolver, config.limits.header_bytes, config.http2},
           proxies, endpoint.usual().url) {}

}  // namespace cochat::backends
