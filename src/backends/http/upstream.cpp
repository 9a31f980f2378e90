#include "backends/http/upstream.hpp"

#include "backends/http/azure.hpp"
#include "policy/deadlines.hpp"
#include "wire/chat/dialect.hpp"
#include "wire/messages/dialect.hpp"
#include "wire/responses/dialect.hpp"

namespace cochat::backends {
namespace {

ClientConfig settled(ClientConfig config) {
  leave_azure_if_elsewhere(config);
  Timeouts defaults;
  defaults.connect = std::chrono::seconds(10);
  defaults.first_token = std::chrono::seconds(600);
  defaults.idle = std::chrono::seconds(300);
  config.timeouts = policy::with_fallback(config.timeouts, defaults);
  return config;
}

std::unique_ptr<const wire::Dialect> dialect_for(Api api) {
  if (api == Api::responses) return wire::responses::make_dialect();
  return api == Api::messages ? wire::messages::make_dialect() : wire::chat::make_dialect();
}

}  // namespace

Upstream::Upstream(const boost::asio::any_io_executor& executor, ClientConfig settings)
    : config(settled(std::move(settings))),
      dialect(dialect_for(config.api)),
      proxies(config.proxy),
      endpoint(config, *dialect, proxies),
      endpoint_for_call_keys(config, *dialect, proxies, Endpoint::Account::of_caller),
      http(executor,
           {config.tls, config.pool, config.resolver, config.limits.header_bytes, config.http2},
           proxies, endpoint.usual().url) {}

}  // namespace cochat::backends
