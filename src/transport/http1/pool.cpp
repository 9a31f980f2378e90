#include "transport/http1/pool.hpp"

#include <boost/asio/this_coro.hpp>
#include <chrono>

#include "transport/http1/response.hpp"

namespace cochat::transport::http1 {
namespace {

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

}  // namespace

Lease::~Lease() {
  if (pool_) pool_->release(*this);
}

void Lease::begin_draining() {
  const std::lock_guard lock(pool_->mutex_);
  is_draining_ = true;
  ++pool_->draining_;
}

asio::awaitable<std::unique_ptr<transport::Response>> Pool::send(const Target& target,
                                                                 std::string_view body,
                                                                 Progress& progress,
                                                                 Admission& admission) {
  const std::string head = http1_head(target, body.size());
  const bool has_connected = admission.connection != nullptr;
  Lease lease = co_await acquire(target, admission);
  while (true) {
    const bool is_reused = lease.connection != nullptr && !has_connected;
    if (!lease.connection)
      lease.connection = co_await connector_->connect(target.url, target.proxy, admission.deadline);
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
      const bool was_dead = is_reused && !reply.has_begun && progress.now() - sent_at <= round_trip;
      if (!was_dead || !target.is_repeatable) {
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

asio::awaitable<std::shared_ptr<void>> Pool::reserve(const Target& target, Admission& admission) {
  Lease lease = co_await acquire(target, admission);
  if (!lease.connection)
    lease.connection = co_await connector_->connect(target.url, target.proxy, admission.deadline);
  lease.keep();
  co_return std::make_shared<Lease>(std::move(lease));
}

asio::awaitable<Lease> Pool::acquire(const Target& target, Admission& admission) {
  Lease lease(shared_from_this(), target.origin, std::move(admission.permit));
  lease.connection = std::move(admission.connection);
  if (lease.connection) co_return lease;

  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const bool may_wait_for_drain = draining_ > 0;
  lease.connection = take_idle(target);
  if (!lease.connection && may_wait_for_drain) {
    if (std::unique_lock lock(mutex_); draining_ > waiting_for_drain_.size()) {
      DrainQueue::Waiter waiter(waiting_for_drain_, lock, executor);
      co_await waiter.wait(Clock::now() + std::chrono::milliseconds(50));
    }
    lease.connection = take_idle(target);
  }
  if (lease.connection && !lease.connection->move_to(executor)) lease.connection.reset();
  co_return lease;
}

std::unique_ptr<Connection> Pool::take_idle(const Target& target) {
  while (true) {
    std::unique_lock lock(mutex_);
    auto found = idle_.take(target.origin, Clock::now());
    lock.unlock();
    if (!found) return nullptr;
    const bool needs_check = found->needs_check || !target.is_repeatable;
    if (!needs_check || found->connection->is_quiet()) return std::move(found->connection);
  }
}

void Pool::release(Lease& lease) noexcept {
  if (!lease.is_kept_) lease.connection.reset();
  try {
    if (lease.connection && !lease.connection->move_to(home_)) lease.connection.reset();
  } catch (const std::exception&) {
    lease.connection.reset();  // With no descriptor left, that context cannot start its reactor.
  }
  const std::lock_guard lock(mutex_);
  if (lease.connection)
    idle_.put(std::move(lease.origin_), std::move(lease.connection), Clock::now());
  if (lease.is_draining_) {
    --draining_;
    if (!waiting_for_drain_.empty()) waiting_for_drain_.call_next({});
  }
}

}  // namespace cochat::transport::http1
