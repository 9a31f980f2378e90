#include "transport/http1/transport.hpp"

#include "transport/http1/pool.hpp"
#include "transport/http1/request_head.hpp"
#include "transport/http1/response.hpp"

namespace cochat::transport::http1 {
namespace {

namespace asio = boost::asio;

/// The head of a response while it arrives, which may be before the request has gone.
struct ReplyHead {
  ReplyHead(Connection& connection, std::size_t max_bytes)
      : input(&connection.input()), parser(max_bytes) {}

  /// Returns `is_whole`.
  bool parse() {
    has_begun = has_begun || !input->empty();
    is_whole = is_whole || parser.parse_head(*input);
    return is_whole;
  }

  ReadBuffer* input;
  ResponseParser parser;
  bool has_begun = false;
  bool is_whole = false;
};

class PooledTransport final : public Transport {
 public:
  PooledTransport(Connector& connector, const Settings& settings)
      : connector_(&connector),
        pool_(std::make_shared<Pool>(connector.executor(), settings.pool)),
        max_header_bytes_(settings.max_header_bytes) {}

  asio::awaitable<std::unique_ptr<transport::Response>> send(const Target& target,
                                                             std::string_view body,
                                                             Progress& progress,
                                                             Admission& admission) override {
    const std::string head = request_head(target, body.size());
    const bool has_connected = admission.connection != nullptr;
    Lease lease = co_await pool_->acquire(target.origin, admission);
    while (true) {
      const bool is_reused = lease.connection != nullptr && !has_connected;
      if (!lease.connection)
        lease.connection =
            co_await connector_->connect(target.url, target.proxy, admission.deadline);
      Connection& connection = *lease.connection;
      progress.begin_request();
      ReplyHead reply(connection, max_header_bytes_);
      Connection::IsRefused is_refused = [&reply]() -> std::optional<bool> {
        if (!reply.parse()) return std::nullopt;
        return reply.parser.status() >= 300;
      };
      const bool is_sent = co_await connection.write(head, body, std::move(is_refused));
      const Clock::time_point sent_at = progress.now();
      while (!reply.parse() && !connection.has_ended()) co_await connection.read();
      if (!reply.is_whole) {
        if (!is_reused || reply.has_begun || progress.now() - sent_at > round_trip) {
          throw connection.failure().value_or(
              connection_lost(target.origin + " hung up before it replied", asio::error::eof));
        }
        lease.connection.reset();
        admission.deadline = progress.begin_connecting();
        continue;
      }

      auto response = std::make_unique<Response>(std::move(lease), std::move(reply.parser), is_sent,
                                                 admission.memory);
      if (target.proxy && !target.url.is_tls && response->status() == 407) {
        throw proxy_refusal(*target.proxy, target.url, 407);
      }
      co_return response;
    }
  }

  asio::awaitable<std::shared_ptr<void>> reserve(const Target& target,
                                                 Admission& admission) override {
    Lease lease = co_await pool_->acquire(target.origin, admission);
    if (!lease.connection)
      lease.connection = co_await connector_->connect(target.url, target.proxy, admission.deadline);
    lease.keep();
    co_return std::make_shared<Lease>(std::move(lease));
  }

  std::size_t calls_per_connection(const Target&) const override { return 1; }

 private:
  Connector* connector_;
  std::shared_ptr<Pool> pool_;
  std::size_t max_header_bytes_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(Connector& connector, const Settings& settings) {
  return std::make_unique<PooledTransport>(connector, settings);
}

}  // namespace cochat::transport::http1
