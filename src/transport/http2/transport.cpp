#include "transport/http2/transport.hpp"

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <utility>

#include "transport/http2/response.hpp"

namespace cochat::transport::http2 {
namespace {

/// A refused stream was not run, so sending it again costs no retry. A server may refuse for ever,
/// so after this many the call goes by HTTP/1.1.
constexpr int max_refusals = 4;

}  // namespace

Transport::Transport(Connector& connector, const Settings& settings)
    : connector_(&connector), sessions_(std::make_shared<SessionPool>(settings)) {}

bool Transport::may_serve(const Target& target) const {
  return target.url.is_tls && !sessions_->speaks_only_http1(target.origin);
}

asio::awaitable<std::unique_ptr<transport::Response>> Transport::send(const Target& target,
                                                                      std::string_view body,
                                                                      Progress& progress,
                                                                      Admission& admission) {
  for (int refusals = 0; refusals < max_refusals; ++refusals) {
    std::unique_ptr<Response> response = co_await open_stream(target, admission);
    if (!response) break;
    progress.begin_request();
    response->send(target, body);
    const Clock::time_point sent_at = progress.now();
    while (!response->is_answered()) co_await response->async_wait();
    if (response->take_head(target.is_repeatable && progress.now() - sent_at <= round_trip)) {
      response->hold(std::move(admission.permit));
      co_return response;
    }
    admission.deadline = progress.begin_connecting();
  }
  co_return nullptr;
}

asio::awaitable<std::shared_ptr<void>> Transport::reserve(const Target& target,
                                                          Admission& admission) {
  for (int refusals = 0; refusals < max_refusals && may_serve(target); ++refusals) {
    std::unique_ptr<Response> place = co_await open_stream(target, admission);
    if (!place) break;
    while (!place->knows_limit()) co_await place->async_wait();
    if (!place->is_usable()) continue;
    place->hold(std::move(admission.permit));
    co_return std::shared_ptr<void>(std::move(place));
  }
  co_return nullptr;
}

std::size_t Transport::calls_per_connection(const Target& target) const {
  return std::max<std::size_t>(sessions_->stream_limit(target.origin), 1);
}

asio::awaitable<std::unique_ptr<Response>> Transport::open_stream(const Target& target,
                                                                  Admission& admission) {
  // A session lives on the client's context, which need not be running for a call on another.
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  if (context_of(executor) != context_of(connector_->executor())) co_return nullptr;

  SessionPool::Lease lease = co_await sessions_->acquire(target.origin, admission.deadline);
  if (lease.must_connect()) {
    try {
      admission.connection =
          co_await connector_->connect(target.url, target.proxy, admission.deadline, true);
    } catch (const Error&) {
      lease.note_failure();
      throw;
    }
    if (admission.connection->speaks_http2()) {
      lease.start_session(connector_->executor(), std::move(admission.connection));
    } else {
      lease.note_http1();
    }
  }
  if (lease.session() == nullptr) co_return nullptr;
  co_return std::make_unique<Response>(std::move(lease), admission.memory);
}

}  // namespace cochat::transport::http2
