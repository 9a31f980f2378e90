#include "transport/http1/response.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>

#include "async/watchdog.hpp"
#include "base/footprint.hpp"

namespace cochat::transport::http1 {

Response::Response(Lease lease, ResponseParser parser, bool was_request_sent,
                   std::shared_ptr<MemoryAccount> memory)
    : lease_(std::move(lease)),
      parser_(std::move(parser)),
      is_reusable_(was_request_sent && parser_.keeps_alive()),
      memory_(memory ? std::make_unique<SpareMemory>(std::move(memory)) : nullptr) {
  set_head(parser_.status(), std::move(parser_.headers()));
}

Response::~Response() {
  slow_reader_.reset();
  if (!lease_.connection || !is_reusable_ || !has_ended() || failure()) return;
  if (connection().has_ended() || !connection().input().empty() || connection().has_backlog())
    return;
  connection().rest();
  lease_.keep();
}

std::string_view Response::next_piece() {
  if (has_ended()) return {};
  note_use(*this);
  note_bytes(memory_.get(), sizeof *memory_);
  try {
    const std::string_view piece = parser_.parse_body(connection().input());
    if (piece.empty() && (parser_.is_done() || connection().has_ended())) end_body();
    return piece;
  } catch (const Error& error) {
    set_ended(error);
    return {};
  }
}

void Response::end_body() {
  if (!connection().failure()) parser_.parse_close();
  if (parser_.is_done()) return set_ended();
  set_ended(
      connection().failure().value_or(connection_lost("the server hung up", asio::error::eof)));
}

void Response::wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
                    detail::UniqueCallback then) {
  // Asio's binders would do, at the cost of copying the executor several times for each read.
  struct Handler {
    using executor_type = asio::any_io_executor;
    using cancellation_slot_type = asio::cancellation_slot;
    const executor_type& get_executor() const noexcept { return executor; }
    cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

    void operator()(boost::system::error_code error, std::size_t size) {
      if (error != asio::error::operation_aborted) connection->read_completed(error, size);
      then();
    }

    Connection* connection;
    executor_type executor;
    cancellation_slot_type slot;
    detail::UniqueCallback then;
  };
  if (memory_ && !memory_->resize(connection().buffer_bytes())) connection().read_little();
  if (connection().read_backlog()) return asio::post(executor, std::move(then));
  if (is_read_in_crowd(executor)) return slow_reader_->read(executor, slot, std::move(then));
  connection().async_read(Handler{&connection(), executor, slot, std::move(then)});
}

bool Response::is_read_in_crowd(const asio::any_io_executor& executor) {
  constexpr unsigned patience = 4;  // A short answer would not repay moving its socket.
  if (!slow_reader_ && connection().is_slow() && ++slow_waits_ > patience)
    slow_reader_ = std::make_unique<SlowReader>(connection(), executor);
  return slow_reader_ && slow_reader_->takes_socket();
}

/// Returns whether the body has ended.
bool Response::skip_buffered() {
  while (!next_piece().empty()) {
  }
  return has_ended();
}

void Response::discard(const asio::any_io_executor& executor) {
  slow_reader_.reset();
  if (skip_buffered() || !is_reusable_) return;
  memory_.reset();
  lease_.begin_draining();
  asio::co_spawn(executor, drain(std::make_unique<Response>(std::move(*this))), asio::detached);
}

asio::awaitable<void> Response::drain(std::unique_ptr<Response> response) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(250);
  async::Watchdog give_up(executor, [&] { response->connection().cancel(); });
  give_up.expire_at(deadline);
  give_up.start();
  while (!response->skip_buffered() && Clock::now() < deadline)
    co_await response->connection().read();
  response.reset();
}

}  // namespace cochat::transport::http1
