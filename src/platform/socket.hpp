#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace cochat::platform {

/// What Asio's `native_handle()` gives, as a number.
using SocketHandle = std::intptr_t;
inline constexpr SocketHandle no_socket = -1;

inline SocketHandle handle_of(boost::asio::ip::tcp::socket& socket) noexcept {
  return static_cast<SocketHandle>(socket.native_handle());
}

void close_socket(SocketHandle socket) noexcept;

/// Sends a probe after that many seconds of silence, and then one in each interval. As with all
/// these options, a refusal is no error.
void probe_when_idle(SocketHandle socket, int idle_seconds, int interval_seconds) noexcept;

/// Makes writes go out at once, and keeps the system from queueing megabytes for a slow reader.
/// The two functions after this one need it.
void tune_for_streaming(SocketHandle socket) noexcept;

/// Sends what the socket takes without waiting. An error counts as nothing sent: the
/// asynchronous write that follows reports it.
std::size_t send_now(SocketHandle socket, std::string_view bytes) noexcept;

enum class PeerState { silent, has_sent, gone };

/// What can be told of a socket's other end without consuming anything.
PeerState peer_state(SocketHandle socket) noexcept;

/// An acceptor that never blocks, on a port that no other socket can take meanwhile.
class Listener {
 public:
  /// Throws a `boost::system::system_error`.
  Listener(const boost::asio::any_io_executor& executor,
           const boost::asio::ip::tcp::endpoint& endpoint);

  /// Calls `then` when a connection may be waiting, or after `close()`. First accept all that wait.
  void async_wait(std::function<void(boost::system::error_code)> then);
  void close() noexcept;

  boost::asio::ip::tcp::acceptor acceptor;

 private:
  struct Event;
  std::shared_ptr<Event> event_;  // Only Windows needs one.
};

}  // namespace cochat::platform
