#include "transport/http_client.hpp"

#include "base/errors.hpp"
#include "base/headers.hpp"
#include "transport/http1/pool.hpp"
#include "transport/http2/transport.hpp"

namespace cochat::transport {
namespace {

constexpr int max_redirects = 5;

/// Where a response sends its request on to, or empty.
std::string_view new_location(const Response& response) {
  if (response.status() != 307 && response.status() != 308) return "";
  return find_header(response.headers(), "Location").value_or("");
}

Url redirect_target(const Url& from, const Response& response, int redirects_done) {
  const std::optional<Url> to = resolve_location(from, new_location(response));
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

asio::awaitable<async::Semaphore::Permit> wait_for_place(async::Semaphore& pool,
                                                         Progress& progress) {
  progress.begin_local_wait();
  async::Semaphore::Permit permit = co_await pool.acquire();
  progress.end_local_wait();
  co_return permit;
}

}  // namespace

HttpClient::HttpClient(const asio::any_io_executor& executor, const Settings& settings,
                       const ProxyRules& proxies, const Url& server)
    : proxies_(&proxies),
      connector_(executor, settings),
      http1_(std::make_shared<http1::Pool>(connector_, settings)) {
#ifdef COCHAT_HTTP2
  if (settings.offers_http2) http2_ = std::make_shared<http2::Transport>(connector_, settings);
#endif
  if (const std::optional<std::size_t> most = settings.pool.max_connections) {
    if (*most == 0) throw request_error("pool.max_connections must be at least 1");
    in_flight_ = std::make_shared<async::Semaphore>(*most);
  }
  if (server.is_tls) connector_.tls_context();
}

asio::awaitable<std::unique_ptr<Response>> HttpClient::send(const Target& home,
                                                            std::string_view body,
                                                            Progress& progress,
                                                            std::shared_ptr<MemoryAccount> memory) {
  std::unique_ptr<Target> moved;
  for (int redirects = 0;; ++redirects) {
    const Target& target = moved ? *moved : home;
    Admission admission(progress);
    admission.memory = memory;
    if (in_flight_) admission.permit = co_await wait_for_place(*in_flight_, progress);
    std::unique_ptr<Response> response;
#ifdef COCHAT_HTTP2
    if (http2_ && http2_->may_serve(target))
      response = co_await http2_->send(target, body, progress, admission);
#endif
    if (!response) response = co_await http1_->send(target, body, progress, admission);
    if (new_location(*response).empty()) co_return decompressed(std::move(response));

    const Url url = redirect_target(target.url, *response, redirects);
    Headers headers = home.headers;
    if (url.origin() != home.origin) {
      std::erase_if(headers, [](const auto& header) { return !is_harmless_header(header.first); });
    }
    moved = std::make_unique<Target>(url, std::move(headers), proxies_->proxy_for(url));
    moved->is_delete = home.is_delete;
    moved->is_repeatable = home.is_repeatable;
    response->discard(co_await asio::this_coro::executor);
  }
}

asio::awaitable<std::shared_ptr<void>> HttpClient::reserve(const Target& target,
                                                           Progress& progress) {
  Admission admission(progress);
  if (in_flight_) admission.permit = co_await wait_for_place(*in_flight_, progress);
  std::shared_ptr<void> place;
#ifdef COCHAT_HTTP2
  if (http2_) place = co_await http2_->reserve(target, admission);
#endif
  if (!place) place = co_await http1_->reserve(target, admission);
  co_return place;
}

std::size_t HttpClient::calls_per_connection([[maybe_unused]] const Target& target) const {
#ifdef COCHAT_HTTP2
  if (http2_) return http2_->calls_per_connection(target);
#endif
  return 1;
}

}  // namespace cochat::transport
