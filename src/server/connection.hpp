#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cochat/detail/answer_socket.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "server/memory_budget.hpp"
#include "server/request_parser.hpp"

namespace cochat::server {

/// A caller's socket, with the deadline of what is being done on it. One coroutine uses it. A
/// socket's failure is thrown as a plain `system_error`.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  enum class Part { head, body };

  explicit Connection(asio::ip::tcp::socket socket);

  /// Waits for the first byte of a request. False if none will come.
  asio::awaitable<bool> wait_for_request(std::chrono::milliseconds time);
  /// Feeds `parser` until it has `part`, and charges what it holds. Throws a refusal.
  asio::awaitable<void> read(RequestParser& parser, Part part, Clock::time_point deadline,
                             Reservation& memory);
  /// `head` and `body` must outlive the coroutine.
  asio::awaitable<void> write(std::string_view head, std::string_view body,
                              std::chrono::milliseconds stall);
  /// Sends what needs no waiting, for a coroutine that has been cancelled.
  void write_now(std::string_view bytes) noexcept;
  /// Discards the rest of a refused request for a while. Closing with unread bytes would reset
  /// the connection, and the caller might never see the refusal.
  asio::awaitable<void> linger();
  /// Hands the socket to an answer, which keeps its own deadlines.
  std::unique_ptr<detail::AnswerSocket> answer_socket();

  /// Takes no request after a last short wait, and cancels the coroutine at `deadline`.
  void stop(Clock::time_point deadline);
  bool is_stopping() const noexcept { return is_stopping_; }
  /// For the coroutine.
  asio::cancellation_slot slot() noexcept { return cancel_.slot(); }
  const std::string& peer() const noexcept { return peer_; }

 private:
  /// Reads up to `size` bytes into the body of `parser` if that has room, and else into `input_`.
  asio::awaitable<boost::system::error_code> fill(std::size_t size,
                                                  RequestParser* parser = nullptr);
  void set_deadline(Clock::time_point deadline);
  void wait_for_deadline();
  void check_deadlines();

  asio::ip::tcp::socket socket_;
  asio::steady_timer timer_;
  asio::cancellation_signal cancel_;
  std::string peer_;
  InputBuffer input_;  // Read, and not yet parsed.
  Clock::time_point deadline_ = end_of_time;
  Clock::time_point cancel_at_ = end_of_time;
  bool is_expired_ = false;
  bool is_idle_ = false;
  bool is_stopping_ = false;
};

}  // namespace cochat::server
