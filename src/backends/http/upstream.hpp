#pragma once

#include <cochat/config.hpp>
#include <memory>

#include "backends/http/endpoint.hpp"
#include "policy/credentials.hpp"
#include "transport/http_client.hpp"
#include "wire/dialect.hpp"

namespace cochat::backends {

/// What all calls to one server share.
struct Upstream {
  Upstream(const boost::asio::any_io_executor& executor, ClientConfig settings);

  const Endpoint& endpoint_for(const CallOptions& options) const {
    return policy::has_own_key(options) ? endpoint_for_call_keys : endpoint;
  }

  const ClientConfig config;  ///< Every timeout is set.
  const std::unique_ptr<const wire::Dialect> dialect;
  const transport::ProxyRules proxies;
  const Endpoint endpoint;
  const Endpoint endpoint_for_call_keys;
  transport::HttpClient http;
  AdaptationMemory adaptations;
};

}  // namespace cochat::backends
