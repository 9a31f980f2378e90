#pragma once

#include <cochat/config.hpp>

#include "backends/http/endpoint.hpp"
#include "policy/credentials.hpp"
#include "transport/http_client.hpp"
#include "wire/shortcut/pattern_cache.hpp"

namespace cochat::backends {

/// What all calls to one server share.
struct Upstream {
  Upstream(const asio::any_io_executor& executor, ClientConfig settings);

  const Endpoint& endpoint_for(const CallOptions& options) const {
    return policy::has_own_key(options) ? endpoint_for_call_keys : endpoint;
  }

  const ClientConfig config;  ///< Every timeout is set, and so are its cloud's credentials.
  const wire::Dialect& dialect;
  const transport::ProxyRules proxies;
  const Endpoint endpoint;
  const Endpoint endpoint_for_call_keys;
  transport::HttpClient http;
  AdaptationMemory adaptations;
  /// The shapes of the server's events, in its dialect and in that one's successor.
  wire::PatternCache patterns;
  wire::PatternCache successor_patterns;
};

}  // namespace cochat::backends
