#include "server/connection.hpp"

#include <algorithm>
#include <array>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>
#include <utility>

#include "server/error_reply.hpp"

namespace cochat::server {
namespace {

constexpr std::size_t head_read_bytes = std::size_t{2} << 10;
constexpr std::size_t body_read_bytes = std::size_t{64} << 10;
constexpr std::chrono::seconds linger_time{5};
/// A request may be on its way when a stop closes an idle connection. After this wait it has come,
/// and its response tells the caller to close.
constexpr std::chrono::milliseconds last_request_time{250};

bool has_part(const RequestParser& parser, Connection::Part part) {
  return part == Connection::Part::head ? parser.has_head() : parser.is_done();
}

}  // namespace

Connection::Connection(asio::ip::tcp::socket socket)
    : socket_(std::move(socket)), timer_(socket_.get_executor()) {
  boost::system::error_code gone;
  peer_ = socket_.remote_endpoint(gone).address().to_string();
}

asio::awaitable<bool> Connection::wait_for_request(std::chrono::milliseconds time) {
  if (input_.size() > 0) co_return true;
  set_deadline(after(Clock::now(), is_stopping_ ? last_request_time : time));
  is_idle_ = true;
  const boost::system::error_code error = co_await fill(head_read_bytes);
  is_idle_ = false;
  co_return !error;
}

asio::awaitable<void> Connection::read(RequestParser& parser, Part part, Clock::time_point deadline,
                                       Reservation& memory) {
  if (deadline != deadline_) set_deadline(deadline);
  while (!has_part(parser, part)) {
    input_.consume(parser.put(bytes_in(input_)));
    if (has_part(parser, part)) break;
    const std::size_t size = part == Part::head ? head_read_bytes : body_read_bytes;
    memory.resize(parser.size() + input_.size() + size);
    const boost::system::error_code error = co_await fill(size, &parser);
    if (error && is_expired_) {
      throw refusal(408, ErrorKind::timeout, "the request did not arrive in time");
    }
    if (error) throw boost::system::system_error(error);
  }
  if (part == Part::body) {
    input_.shrink_to_fit();
    set_deadline(end_of_time);
  }
}

asio::awaitable<void> Connection::write(std::string_view head, std::string_view body,
                                        std::chrono::milliseconds stall) {
  std::array<asio::const_buffer, 2> rest{asio::buffer(head), asio::buffer(body)};
  while (asio::buffer_size(rest) > 0) {
    set_deadline(after(Clock::now(), stall));
    const std::size_t size = co_await socket_.async_write_some(rest, asio::use_awaitable);
    rest[1] += size - std::min(size, rest[0].size());
    rest[0] += size;
  }
}

void Connection::write_now(std::string_view bytes) noexcept {
  boost::system::error_code error;
  if (!socket_.non_blocking(true, error)) socket_.write_some(asio::buffer(bytes), error);
}

asio::awaitable<void> Connection::linger() {
  boost::system::error_code error;
  socket_.shutdown(asio::socket_base::shutdown_send, error);  // NOLINT(*-unused-return-value)
  set_deadline(Clock::now() + linger_time);
  while (!error) {
    input_.clear();
    error = co_await fill(body_read_bytes / 4);
  }
}

std::unique_ptr<detail::AnswerSocket> Connection::answer_socket() {
  using Socket = asio::ip::tcp::socket;
  return std::make_unique<detail::AnswerStream<Socket, Socket>>(socket_, socket_, true);
}

void Connection::stop(Clock::time_point deadline) {
  is_stopping_ = true;
  cancel_at_ = std::min(cancel_at_, deadline);
  if (is_idle_) deadline_ = std::min(deadline_, Clock::now() + last_request_time);
  wait_for_deadline();
}

asio::awaitable<boost::system::error_code> Connection::fill(std::size_t size,
                                                            RequestParser* parser) {
  if (is_expired_) co_return asio::error::timed_out;
  asio::mutable_buffer space;
  if (parser != nullptr && input_.size() == 0) space = parser->body_room(size);
  const bool is_for_body = space.size() > 0;
  if (!is_for_body) space = input_.prepare(size);
  boost::system::error_code error;
  const std::size_t got =
      co_await socket_.async_read_some(space, asio::redirect_error(asio::use_awaitable, error));
  if (is_for_body) {
    parser->put({static_cast<const char*>(space.data()), got});
  } else {
    input_.commit(got);
  }
  co_return error;
}

void Connection::set_deadline(Clock::time_point deadline) {
  deadline_ = deadline;
  is_expired_ = false;
  wait_for_deadline();
}

void Connection::wait_for_deadline() {
  timer_.expires_at(std::min(deadline_, cancel_at_));
  timer_.async_wait([weak = weak_from_this()](boost::system::error_code replaced) {
    const auto self = weak.lock();
    if (self && !replaced) self->check_deadlines();
  });
}

void Connection::check_deadlines() {
  const Clock::time_point now = Clock::now();
  if (now >= cancel_at_) {
    cancel_at_ = end_of_time;
    cancel_.emit(asio::cancellation_type::terminal);
  } else if (now >= deadline_) {
    deadline_ = end_of_time;
    is_expired_ = true;
    boost::system::error_code closed;
    socket_.cancel(closed);  // NOLINT(*-unused-return-value)
  }
  wait_for_deadline();
}

}  // namespace cochat::server
