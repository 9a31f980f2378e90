#include "transport/http2/transport.hpp"

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <utility>

#include "transport/http2/response.hpp"

namespace cochat::transport::http2 {
namespace {

namespace asio = boost::asio;

/// A refused stream was not run, so sending it again costs no retry. A server may refuse for ever,
/// so after this many the call goes by HTTP/1.1.
constexpr int max_refusals = 4;

class NegotiatingTransport final : public Transport {
 public:
  NegotiatingTransport(Connector& connector, const Settings& settings,
                       std::unique_ptr<Transport> fallback)
      : connector_(&connector),
        sessions_(std::make_shared<SessionPool>(settings)),
        fallback_(std::move(fallback)) {}

  asio::awaitable<std::unique_ptr<transport::Response>> send(const Target& target,
                                                             std::string_view body,
                                                             Progress& progress,
                                                             Admission& admission) override {
    if (!may_use_http2(target)) return fallback_->send(target, body, progress, admission);
    return negotiate_and_send(target, body, progress, admission);
  }

  asio::awaitable<std::shared_ptr<void>> reserve(const Target& target,
                                                 Admission& admission) override {
    for (int refusals = 0; refusals < max_refusals && may_use_http2(target); ++refusals) {
      std::unique_ptr<Response> place = co_await take_seat(target, admission);
      if (!place) break;
      while (!place->knows_limit()) co_await place->async_wait();
      if (!place->is_usable()) continue;
      place->hold(std::move(admission.permit));
      co_return std::shared_ptr<void>(std::move(place));
    }
    co_return co_await fallback_->reserve(target, admission);
  }

  std::size_t calls_per_connection(const Target& target) const override {
    return std::max<std::size_t>(sessions_->stream_limit(target.origin), 1);
  }

 private:
  bool may_use_http2(const Target& target) const {
    return target.url.is_tls && !sessions_->speaks_only_http1(target.origin);
  }

  asio::awaitable<std::unique_ptr<transport::Response>> negotiate_and_send(const Target& target,
                                                                           std::string_view body,
                                                                           Progress& progress,
                                                                           Admission& admission) {
    for (int refusals = 0; refusals < max_refusals; ++refusals) {
      std::unique_ptr<Response> response = co_await take_seat(target, admission);
      if (!response) break;
      progress.begin_request();
      response->send(target, body);
      const Clock::time_point sent_at = progress.now();
      while (!response->is_answered()) co_await response->async_wait();
      if (response->take_head(progress.now() - sent_at)) {
        response->hold(std::move(admission.permit));
        co_return response;
      }
      admission.deadline = progress.begin_connecting();
    }
    co_return co_await fallback_->send(target, body, progress, admission);
  }

  /// Null if the call is to use HTTP/1.1, on the connection that `admission` then has, if any.
  asio::awaitable<std::unique_ptr<Response>> take_seat(const Target& target, Admission& admission) {
    // A session lives on the client's context, which need not be running for a call on another.
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    if (context_of(executor) != context_of(connector_->executor())) co_return nullptr;

    SessionPool::Seat seat = co_await sessions_->acquire(target.origin, admission.deadline);
    if (seat.must_connect()) {
      try {
        admission.connection =
            co_await connector_->connect(target.url, target.proxy, admission.deadline, true);
      } catch (const Error&) {
        seat.note_failure();
        throw;
      }
      if (admission.connection->speaks_http2()) {
        seat.start_session(connector_->executor(), std::move(admission.connection));
      } else {
        seat.note_http1();
      }
    }
    if (seat.session() == nullptr) co_return nullptr;
    co_return std::make_unique<Response>(std::move(seat), admission.memory);
  }

  Connector* connector_;
  std::shared_ptr<SessionPool> sessions_;
  std::unique_ptr<Transport> fallback_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(Connector& connector, const Settings& settings,
                                          std::unique_ptr<Transport> fallback) {
  return std::make_unique<NegotiatingTransport>(connector, settings, std::move(fallback));
}

}  // namespace cochat::transport::http2
