#include "transport/http_client.hpp"

namespace cochat::transport {
namespace {

namespace asio = boost::asio;

constexpr int max_redirects = 5;

bool is_redirect(Response& response) {
  return (response.status() == 307 || response.status() == 308) &&
         !find_header(response.headers(), "Location").empty();
}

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
  if (server.is_tls) connector_.tls_context();
}

asio::awaitable<std::unique_ptr<Response>> HttpClient::send(const Request& request,
                                                            Deadlines& deadlines) {
  const Target& home = *request.target;
  std::unique_ptr<const Target> moved;
  for (int redirects = 0;; ++redirects) {
    const Target& target = moved ? *moved : home;
    std::unique_ptr<Response> response = co_await exchange(target, request.body, deadlines);
    if (!is_redirect(*response)) co_return response;
    const Url url = redirect_target(target.url, *response, redirects);
    Headers headers = url.origin() == home.origin ? home.headers : harmless_headers(home.headers);
    moved = std::make_unique<const Target>(url, std::move(headers), proxies_.proxy_for(url));
    Response::discard(std::move(response), co_await asio::this_coro::executor);
  }
}

asio::awaitable<Lease> HttpClient::connect(const Target& target, Deadlines& deadlines) {
  deadlines.begin_connecting();
  Lease lease = co_await pool_->acquire(target.origin);
  if (!lease.connection) {
    lease.connection = co_await connector_.connect(target.url, target.proxy, deadlines.nearest());
  }
  co_return lease;
}

asio::awaitable<std::unique_ptr<Response>> HttpClient::exchange(const Target& target,
                                                                std::string_view body,
                                                                Deadlines& deadlines) {
  const Url& url = target.url;
  const std::optional<Url>& proxy = target.proxy;
  const std::string head = target.head(body.size());
  deadlines.begin_connecting();
  Lease lease = co_await pool_->acquire(target.origin);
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
