#include "platform/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace cochat::platform {
namespace {

void set_tcp_option(SocketHandle socket, int option, int value) {
  ::setsockopt(static_cast<int>(socket), IPPROTO_TCP, option, &value, sizeof value);
}

}  // namespace

void close_socket(SocketHandle socket) noexcept { ::close(static_cast<int>(socket)); }

void probe_when_idle(SocketHandle socket, int idle_seconds, int interval_seconds) noexcept {
#ifdef __APPLE__
  set_tcp_option(socket, TCP_KEEPALIVE, idle_seconds);
#else
  set_tcp_option(socket, TCP_KEEPIDLE, idle_seconds);
#endif
  set_tcp_option(socket, TCP_KEEPINTVL, interval_seconds);
}

void tune_for_streaming(SocketHandle socket) noexcept {
  set_tcp_option(socket, TCP_NODELAY, 1);
#ifdef TCP_NOTSENT_LOWAT
  set_tcp_option(socket, TCP_NOTSENT_LOWAT, 32 << 10);
#endif
}

std::size_t send_now(SocketHandle socket, std::string_view bytes) noexcept {
  const ssize_t sent =
      ::send(static_cast<int>(socket), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? 0 : static_cast<std::size_t>(sent);
}

PeerState peer_state(SocketHandle socket) noexcept {
  char byte = 0;
  const ssize_t size = ::recv(static_cast<int>(socket), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return PeerState::silent;
  if (size <= 0) return PeerState::gone;
#ifdef POLLRDHUP
  // The end of input may stand behind unread bytes, such as TLS's `close_notify`.
  pollfd question{static_cast<int>(socket), POLLRDHUP, 0};
  if (::poll(&question, 1, 0) > 0) return PeerState::gone;
#endif
  return PeerState::has_sent;
}

Listener::Listener(const boost::asio::any_io_executor& executor,
                   const boost::asio::ip::tcp::endpoint& endpoint)
    : acceptor(executor, endpoint) {
  acceptor.non_blocking(true);
}

void Listener::async_wait(std::function<void(boost::system::error_code)> then) {
  acceptor.async_wait(acceptor.wait_read, std::move(then));
}

void Listener::close() noexcept {
  boost::system::error_code ignored;
  (void)acceptor.close(ignored);
}

}  // namespace cochat::platform
