#include "transport/net/connection.hpp"

#include <array>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>

#include "transport/net/tls_engine.hpp"

namespace cochat::transport {

using boost::system::error_code;

bool is_local_shortage(const error_code& cause) noexcept {
  namespace errc = boost::system::errc;
  return cause == errc::too_many_files_open || cause == errc::too_many_files_open_in_system ||
         cause == errc::not_enough_memory || cause == errc::no_buffer_space ||
         cause == errc::address_not_available || cause == errc::address_in_use ||
         cause == errc::resource_unavailable_try_again;
}

namespace {

Error socket_error(Fault fault, const std::string& message, const error_code& cause) {
  ErrorDetails details;
  details.cause = cause;
  details.fault = is_local_shortage(cause) ? Fault::process : fault;
  return {ErrorKind::connection, message, details};
}

}  // namespace

Error connect_error(const std::string& what, const error_code& cause, std::string_view advice) {
  if (cause == asio::error::no_descriptors) advice = "; raise the limit (ulimit -n)";
  return socket_error(Fault::upstream, what + ": " + cause.message() + std::string(advice), cause);
}

Error connection_lost(const std::string& what, const error_code& cause) {
  return socket_error(Fault::uncertain, what + ": " + cause.message(), cause);
}

Connection::Connection(Socket socket) : socket_(std::move(socket)) { socket_.non_blocking(true); }

Connection::~Connection() {
  if (!tls_ || is_in_handshake_ || is_in_record_ || failure_) return;
  tls_->shut_down();
  error_code ignored;  // The peer is never waited for.
  socket_.write_some(asio::buffer(tls_->outgoing), ignored);
}

asio::awaitable<void> Connection::start_tls(std::shared_ptr<TlsContext> context, const Url& server,
                                            bool offers_http2) {
  tls_ = std::make_unique<TlsEngine>(std::move(context), server, offers_http2);
  is_in_handshake_ = true;
  while (!tls_->handshake()) {
    if (has_ended_) {
      throw connect_error(server.origin() + " hung up during the TLS handshake",
                          failure_ ? failure_->code() : error_code(asio::error::eof));
    }
    co_await flush_tls();
    co_await read();
  }
  is_in_handshake_ = false;
  decrypt();  // An HTTP/2 server need not wait to be asked.
  co_await flush_tls();
}

asio::awaitable<bool> Connection::write(std::string_view head, std::string_view body,
                                        IsRefused is_refused) {
  is_refused_ = std::move(is_refused);
  return tls_ ? write_tls(head, body) : send(head, body);
}

asio::awaitable<bool> Connection::write_tls(std::string_view head, std::string_view body) {
  // A large body is encrypted a piece at a time, so that it is never in memory twice.
  constexpr std::size_t piece_size = 65536;
  tls_->encrypt(head);
  do {
    const std::string_view piece = body.substr(0, piece_size);
    if (!piece.empty()) tls_->encrypt(piece);
    body.remove_prefix(piece.size());
    const bool is_sent = co_await flush_tls();
    if (!is_sent) co_return false;
  } while (!body.empty());
  co_return true;
}

asio::awaitable<bool> Connection::flush_tls() {
  const std::string records = std::exchange(tls_->outgoing, {});
  is_in_record_ = true;
  is_in_record_ = !co_await send(records, "");
  co_return !is_in_record_;
}

asio::awaitable<bool> Connection::send(std::string_view first, std::string_view second) {
  std::array<asio::const_buffer, 2> rest{asio::buffer(first), asio::buffer(second)};
  // Most requests fit the socket's buffer, and are gone without a turn of the event loop.
  while (true) {
    error_code error;
    const std::size_t size = socket_.write_some(rest, error);
    if (error && error != asio::error::would_block) co_return false;
    rest[1] += size - std::min(size, rest[0].size());
    rest[0] += size;
    if (asio::buffer_size(rest) == 0) co_return true;
    const bool may_go_on = co_await wait_to_write();
    if (!may_go_on) co_return false;
  }
}

/// A server that refuses a large request may stop reading it, and yet not close.
asio::awaitable<bool> Connection::wait_to_write() {
  if (!is_refused_) {
    co_await socket_.async_wait(Socket::wait_write, asio::use_awaitable);
    co_return true;
  }
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto wait_for = [&](Socket::wait_type what) {
    return [this, what, &executor](auto token) {
      return socket_.async_wait(what, asio::bind_executor(executor, std::move(token)));
    };
  };
  auto either = asio::experimental::make_parallel_group(wait_for(Socket::wait_write),
                                                        wait_for(Socket::wait_read));
  if (!has_backlog_)
    co_await either.async_wait(asio::experimental::wait_for_one(), asio::use_awaitable);
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  if (!!state.cancelled()) throw boost::system::system_error(asio::error::operation_aborted);
  if (!read_now()) co_return true;
  const std::optional<bool> verdict = is_refused_();
  if (verdict) is_refused_ = nullptr;
  co_return !has_ended_ && !verdict.value_or(false);
}

bool Connection::speaks_http2() const noexcept { return tls_ && tls_->speaks_http2(); }

bool Connection::write_now(std::string_view bytes) {
  if (!bytes.empty()) tls_->encrypt(bytes);
  std::string& records = tls_->outgoing;
  if (records.empty()) return true;
  error_code error;
  const std::size_t size = socket_.write_some(asio::buffer(records), error);
  const bool is_broken = error && error != asio::error::would_block;  // The next read says why.
  records.erase(0, is_broken ? records.size() : size);
  if (records.empty()) records.shrink_to_fit();
  return records.empty();
}

bool Connection::move_to(const asio::any_io_executor& executor) {
  if (context_of(executor) == context_of(socket_.get_executor())) return true;
  Socket moved(executor);  // It may throw, so it comes first.
  const platform::SocketHandle held = descriptor();
  const asio::ip::tcp protocol = lend();
  if (socket_.is_open()) return false;
  socket_ = std::move(moved);
  take_back(protocol, held);
  return true;
}

asio::ip::tcp Connection::lend() noexcept {
  error_code ignored;
  const asio::ip::tcp protocol = socket_.local_endpoint(ignored).protocol();
  socket_.release(ignored);
  return protocol;
}

void Connection::take_back(asio::ip::tcp protocol, platform::SocketHandle descriptor) noexcept {
  error_code error;
  const auto handle = static_cast<Socket::native_handle_type>(descriptor);
  if (socket_.assign(protocol, handle, error)) platform::close_socket(descriptor);
  (void)socket_.non_blocking(true, error);
}

bool Connection::read_backlog() {
  if (!has_backlog_) return false;
  decrypt();
  return true;
}

bool Connection::read_now() {
  if (read_backlog()) return true;
  error_code error;
  const std::size_t size = socket_.read_some(prepare_read(), error);
  if (error != asio::error::would_block) read_completed(error, size);
  return error != asio::error::would_block;
}

asio::mutable_buffer Connection::prepare_read() {
  const std::span<char> room = (tls_ ? tls_->incoming : input_).prepare(read_size_);
  return {room.data(), room.size()};
}

void Connection::read_completed(const error_code& error, std::size_t size) {
  if (error) {
    if (error == asio::error::operation_aborted) throw boost::system::system_error(error);
    // Many servers close without TLS's close_notify. The body's framing tells if it was cut.
    if (error != asio::error::eof) failure_ = connection_lost("the connection broke", error);
    has_ended_ = true;
    return;
  }
  ReadBuffer& filled = tls_ ? tls_->incoming : input_;
  filled.commit(size);
  const bool was_full = filled.room().empty();
  if (tls_ && !is_in_handshake_) decrypt();
  adapt_read_size(size, was_full);
}

void Connection::decrypt() {
  try {
    if (!tls_->decrypt(input_, read_size_)) has_ended_ = true;
  } catch (const Error& broken) {
    failure_ = broken;
    has_ended_ = true;
  }
  has_backlog_ = !has_ended_ && tls_->has_backlog();
}

/// A fast stream gets large reads, and a slow one a small buffer.
void Connection::adapt_read_size(std::size_t size, bool was_full) noexcept {
  if (size > min_read_size * 2 / 3) small_reads_ = 0;
  if (was_full && !is_in_handshake_) {
    read_size_ = std::min(4 * read_size_, max_read_size);
  } else if (read_size_ > min_read_size && ++small_reads_ > 16) {
    read_size_ = min_read_size;
  }
}

asio::awaitable<void> Connection::read() {
  read_little();
  if (read_backlog()) co_return;
  error_code error;
  const std::size_t size = co_await async_read(asio::redirect_error(asio::use_awaitable, error));
  read_completed(error, size);
}

bool Connection::is_quiet() {
  // With TLS there may be session tickets to take in.
  while (!has_ended_ && input_.empty()) {
    if (!read_now()) return true;
  }
  return false;
}

void Connection::rest() {
  if (std::exchange(read_size_, min_read_size) == min_read_size) return;
  input_.prepare(min_read_size);
  if (tls_) tls_->incoming.prepare(min_read_size);
}

void Connection::cancel() noexcept {
  error_code ignored;
  (void)socket_.cancel(ignored);
}

}  // namespace cochat::transport
