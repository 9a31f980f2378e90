#pragma once

#include <algorithm>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cochat/error.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/namespaces.hpp"
#include "platform/socket.hpp"
#include "transport/net/read_buffer.hpp"
#include "transport/url.hpp"

namespace cochat::transport {

class TlsContext;
class TlsEngine;

/// A socket, with or without TLS, and the plain bytes that were read from it.
class Connection {
 public:
  using Socket = asio::ip::tcp::socket;

  explicit Connection(Socket socket);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Makes the handshake. Throws an `Error` of kind `tls` or `connection`.
  asio::awaitable<void> start_tls(std::shared_ptr<TlsContext> context, const Url& server,
                                  bool offers_http2);

  /// Whether the server took that offer.
  bool speaks_http2() const noexcept;

  /// Looks at `input()`, and says whether the server has refused what is being written.
  using IsRefused = std::function<std::optional<bool>()>;

  /// Writes both. While the socket takes no more it also reads, until `is_refused` can tell. False
  /// if that is true or the connection broke; a reply may still be there to read.
  asio::awaitable<bool> write(std::string_view head, std::string_view body,
                              IsRefused is_refused = nullptr);

  /// Writes through TLS what the socket takes now, and keeps the rest for the next call. Returns
  /// whether nothing is kept; if something is, wait with `async_wait_writable()`.
  bool write_now(std::string_view bytes);

  template <class Token>
  auto async_wait_writable(Token&& token) {
    return socket_.async_wait(Socket::wait_write, std::forward<Token>(token));
  }

  /// Hands the socket to the context of `executor`, unless that has it. No operation may be
  /// pending. False if the system cannot, as Wine cannot.
  [[nodiscard]] bool move_to(const asio::any_io_executor& executor);

  platform::SocketHandle descriptor() noexcept { return platform::handle_of(socket_); }
  /// Takes the descriptor from Asio until `take_back()`, which needs the result. No operation may
  /// be pending.
  asio::ip::tcp lend() noexcept;
  /// After a failure, the socket's next use finds it broken.
  void take_back(asio::ip::tcp protocol, platform::SocketHandle descriptor) noexcept;

  /// A TLS record can hold more than a read asks for. This adds more of such a rest to `input()`,
  /// or returns false if there is none.
  bool read_backlog();
  bool has_backlog() const noexcept { return has_backlog_; }

  /// Reads from the socket, which must wait until there is no backlog. Give the result to
  /// `read_completed()`. This is the bare socket operation, so that a stream's hot loop pays for no
  /// composed one.
  template <class Token>
  auto async_read(Token&& token) {
    return socket_.async_read_some(prepare_read(), std::forward<Token>(token));
  }
  /// Where that puts the bytes.
  asio::mutable_buffer prepare_read();
  /// Adds to `input()`, or ends the connection. Throws only `operation_aborted`.
  void read_completed(const boost::system::error_code& error, std::size_t size);
  /// The three together, with a small read.
  asio::awaitable<void> read();

  /// The same with no wait. False if nothing had come.
  bool read_now();

  ReadBuffer& input() noexcept { return input_; }
  /// Whether nothing more will be added to `input()`.
  bool has_ended() const noexcept { return has_ended_; }
  /// Why it ended, unless the server closed it in order.
  const std::optional<Error>& failure() const noexcept { return failure_; }
  /// Whether the server has neither closed it nor sent anything unasked. It does not wait.
  bool is_quiet();
  /// About how much more than a slow stream's its buffers will hold after the next read. Large
  /// reads are of whole TLS records, for which OpenSSL has a buffer too.
  std::size_t buffer_bytes() const noexcept {
    if (read_size_ <= small_read_size) return 0;
    return tls_ ? 2 * read_size_ + 32768 : read_size_;
  }
  bool is_slow() const noexcept { return read_size_ == min_read_size; }
  /// Keeps the next read, and so the buffers, small.
  void read_little() noexcept { read_size_ = std::min(read_size_, small_read_size); }
  /// Gives back the memory that a large reply took.
  void rest();
  void cancel() noexcept;

 private:
  static constexpr std::size_t min_read_size = 1536;  // It holds one TCP segment on Ethernet.
  static constexpr std::size_t small_read_size = 2 * min_read_size;
  static constexpr std::size_t max_read_size = 65536;

  void decrypt();
  void adapt_read_size(std::size_t size, bool was_full) noexcept;
  asio::awaitable<bool> send(std::string_view first, std::string_view second);
  asio::awaitable<bool> write_tls(std::string_view head, std::string_view body);
  asio::awaitable<bool> flush_tls();
  asio::awaitable<bool> wait_to_write();

  Socket socket_;
  IsRefused is_refused_;
  ReadBuffer input_;
  std::unique_ptr<TlsEngine> tls_;
  std::size_t read_size_ = min_read_size;
  unsigned small_reads_ = 0;
  bool is_in_handshake_ = false;
  bool is_in_record_ = false;  // A write was left unfinished, so nothing can follow it.
  bool has_backlog_ = false;
  bool has_ended_ = false;
  std::optional<Error> failure_;
};

inline const asio::execution_context* context_of(const asio::any_io_executor& executor) {
  return &asio::query(executor, asio::execution::context);
}

/// Whether `cause` says that this process or machine has no descriptor, port or memory left.
bool is_local_shortage(const boost::system::error_code& cause) noexcept;

/// These make an `Error` of kind `connection` that says `what`, and then what `cause` says. A
/// server that cannot be reached is at fault, while a request can be what made it hang up.
Error connect_error(const std::string& what, const boost::system::error_code& cause,
                    std::string_view advice = "");
Error connection_lost(const std::string& what, const boost::system::error_code& cause);

}  // namespace cochat::transport
