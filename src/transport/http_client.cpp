#include "transport/http_client.hpp"

namespace cochat::transport {
namespace {

namespace asio = boost::asio;

constexpr int max_redirects = 5;

Url redirect_target(const Url& from, Response& response, int redirects_done) {
  const std::optional<Url> to = resolve_location(from, find_header(response.headers(), "Location"));
  std::string flaw;
  if (!to) {
    flaw = "to a bad URL";
  } else if (from.is_tls && !to->is_tls) {
    flaw = "from https to http, which is refused";
  } else if (redirects_done == max_redirects) {
    flaw = "more than " + std::to_string(max_redirects) + " times";
  } else {
    return *to;
  }
  ErrorDetails details;
  details.status = response.status();
  details.retryable = false;
  throw Error(ErrorKind::connection, from.origin() + " redirects " + flaw, details);
}

}  // namespace

HttpClient::HttpClient(const asio::any_io_executor& executor, const ClientConfig& config,
                       const Url& server)
    : max_header_bytes_(config.limits.header_bytes),
      proxies_(config.proxy),
      connector_(executor, config),
      pool_(std::make_shared<Pool>(config.pool)) {
  if (config.pool.max_connections == 0U) {
    throw Error(ErrorKind::invalid_request, "pool.max_connections must be at least 1");
  }
  proxies_.proxy_for(server);
  if (server.is_tls) connector_.tls_context();
}

asio::awaitable<std::unique_ptr<Response>> HttpClient::send(const Request& request,
                                                            Deadlines& deadlines) {
  const Url* url = &request.url;
  const Headers* headers = &request.headers;
  Request moved;
  for (int redirects = 0;; ++redirects) {
    std::unique_ptr<Response> response = co_await exchange(*url, *headers, request.body, deadlines);
    const bool is_redirect = (response->status() == 307 || response->status() == 308) &&
                             !find_header(response->headers(), "Location").empty();
    if (!is_redirect) co_return response;
    moved.url = redirect_target(*url, *response, redirects);
    const bool is_home = moved.url.origin() == request.url.origin();
    moved.headers = is_home ? request.headers : harmless_headers(request.headers);
    url = &moved.url;
    headers = &moved.headers;
    Response::discard(std::move(response), co_await asio::this_coro::executor);
  }
}

asio::awaitable<Lease> HttpClient::connect(const Url& server, Deadlines& deadlines) {
  const std::optional<Url> proxy = proxies_.proxy_for(server);
  deadlines.begin_connecting();
  Lease lease = co_await pool_->acquire(server.origin());
  if (!lease.connection)
    lease.connection = co_await connector_.connect(server, proxy, deadlines.nearest());
  co_return lease;
}

asio::awaitable<std::unique_ptr<Response>> HttpClient::exchange(const Url& url,
                                                                const Headers& headers,
                                                                std::string_view body,
                                                                Deadlines& deadlines) {
  const std::optional<Url> proxy = proxies_.proxy_for(url);
  const std::string head = request_head(url, headers, body.size(), proxy);
  deadlines.begin_connecting();
  Lease lease = co_await pool_->acquire(url.origin());
  while (true) {
    const bool is_reused = lease.connection != nullptr;
    if (!is_reused) lease.connection = co_await connector_.connect(url, proxy, deadlines.nearest());
    Connection& connection = *lease.connection;
    deadlines.begin_request();
    const bool is_sent = co_await connection.write(head, body);
    while (connection.input().empty() && !connection.has_ended()) co_await connection.read();
    if (is_reused && connection.input().empty()) {
      // Servers close idle connections, vLLM and llama.cpp after 5 s. That costs no retry.
      lease.connection.reset();
      deadlines.begin_connecting();
      continue;
    }

    auto response = std::make_unique<Response>(std::move(lease), max_header_bytes_);
    if (!is_sent) response->spoil();
    while (!response->parse_head()) {
      if (connection.has_ended()) {
        throw connection.failure().value_or(
            connection_error(url.origin() + " hung up before it replied", asio::error::eof));
      }
      co_await connection.read();
    }
    if (proxy && !url.is_tls && response->status() == 407) throw proxy_refusal(*proxy, url, 407);
    co_return response;
  }
}

}  // namespace cochat::transport
