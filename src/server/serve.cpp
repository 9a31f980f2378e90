#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "server/access.hpp"
#include "server/error_reply.hpp"
#include "server/exchange.hpp"
#include "server/routes.hpp"

namespace cochat::server {
namespace {

/// How long a connection over the limit may take to ask for its refusal.
constexpr std::chrono::milliseconds over_limit_time{1000};

asio::awaitable<void> answer_preflight(Exchange& exchange) { return exchange.reply_without_body(); }

/// It is for any path, so that a page can read a 404 too. A browser sends it without the key.
constexpr Route preflight_route{.method = "OPTIONS",
                                .path = "",
                                .answer = answer_preflight,
                                .needs_key = false,
                                .is_probe = true};

/// Finds the route, or throws a refusal, from the head alone.
const Route& admit(Exchange& exchange) {
  const ServerConfig& config = exchange.config();
  const HttpRequest& request = exchange.request();
  const Route* route = is_preflight(request, config.cors_origins)
                           ? &preflight_route
                           : find_route(request.path, config);
  const Callers& callers = *exchange.offer->callers;
  refuse_other_pages(request, config.cors_origins, callers.have_keys());
  if (callers.have_keys() && (route == nullptr || route->needs_key)) {
    exchange.holder = &callers.identify(request);
    exchange.call.caller = exchange.holder->name();
  }
  // On any other status, Codex tries a WebSocket several times more before it turns to HTTP.
  if (request.asks_for_websocket && request.method == "GET")
    throw refusal(426, ErrorKind::invalid_request, "this server has no WebSockets: use POST");
  if (route == nullptr) throw no_route_error(request.path, config);
  if ((request.method == "HEAD" ? "GET" : request.method) != route->method) {
    exchange.headers.emplace_back("Allow", route->method);
    throw refusal(405, ErrorKind::invalid_request,
                  request.path + " takes only " + std::string(route->method));
  }
  if (exchange.holder != nullptr && route->method == "POST") exchange.holder->check_rate();
  return *route;
}

asio::awaitable<void> serve_request(Exchange& exchange, const std::shared_ptr<const Offer>& offer,
                                    bool is_over_limit) {
  const ServerLimits& limits = exchange.config().limits;
  const Clock::time_point deadline =
      after(exchange.start, is_over_limit ? over_limit_time : limits.request_time);
  std::optional<Error> refused;
  try {
    co_await exchange.read_head(deadline);
    if (is_over_limit) {
      throw overloaded("the server is at its limit of " + std::to_string(limits.connections) +
                       " connections");
    }
    exchange.offer = offer;
    const Route& route = admit(exchange);
    co_await exchange.read_body(deadline);
    co_await route.answer(exchange);
    if (route.is_probe) co_return;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled) refused = error;
  } catch (const boost::system::system_error&) {
    // The caller has gone, or the server has stopped.
  } catch (const std::exception&) {
    refused = Error::from(std::current_exception());
  }
  if (refused) co_return co_await exchange.refuse(std::move(*refused));
  exchange.report();
}

}  // namespace

asio::awaitable<void> serve(Connection& connection, const std::shared_ptr<const Offer>& offer,
                            const Service& service, bool is_over_limit) {
  const ServerLimits& limits = service.config.limits;
  std::chrono::milliseconds patience = is_over_limit ? over_limit_time : limits.request_time;
  for (bool keep_alive = true; keep_alive; patience = limits.idle_time) {
    const bool has_request = co_await connection.wait_for_request(patience);
    if (!has_request) break;
    Exchange exchange(connection, service, is_over_limit);
    co_await serve_request(exchange, offer, is_over_limit);
    keep_alive = exchange.keep_alive;
  }
}

}  // namespace cochat::server
