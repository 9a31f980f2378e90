#include "platform/socket.hpp"

#include "platform/windows/api.hpp"
// It needs Winsock's header.
#include <mstcpip.h>

#include <boost/asio/windows/object_handle.hpp>
#include <boost/system/system_error.hpp>
#include <utility>

namespace cochat::platform {

void close_socket(SocketHandle socket) noexcept { closesocket(socket); }

void probe_when_idle(SocketHandle socket, int idle_seconds, int interval_seconds) noexcept {
  tcp_keepalive times{1, static_cast<ULONG>(idle_seconds) * 1000,
                      static_cast<ULONG>(interval_seconds) * 1000};
  DWORD size = 0;
  WSAIoctl(socket, SIO_KEEPALIVE_VALS, &times, sizeof times, nullptr, 0, &size, nullptr, nullptr);
}

void tune_for_streaming(SocketHandle socket) noexcept {
  u_long on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on), sizeof on);
  const int most_queued = 256 << 10;  // It also holds what is on its way.
  setsockopt(socket, SOL_SOCKET, SO_SNDBUF, reinterpret_cast<const char*>(&most_queued),
             sizeof most_queued);
  // There is no MSG_DONTWAIT. Asio's own blocking calls still wait on such a socket.
  ioctlsocket(socket, FIONBIO, &on);
}

std::size_t send_now(SocketHandle socket, std::string_view bytes) noexcept {
  bytes = bytes.substr(0, call_size(bytes.size()));
  return std::max(send(socket, bytes.data(), static_cast<int>(bytes.size()), 0), 0);
}

PeerState peer_state(SocketHandle socket) noexcept {
  char byte = 0;
  const int size = recv(socket, &byte, 1, MSG_PEEK);
  if (size < 0 && WSAGetLastError() == WSAEWOULDBLOCK) return PeerState::silent;
  // The end of input may stand behind unread bytes, such as TLS's `close_notify`.
  WSAPOLLFD question{static_cast<SOCKET>(socket), POLLRDNORM, 0};
  if (size <= 0 || WSAPoll(&question, 1, 0) < 0 || (question.revents & (POLLHUP | POLLERR)) != 0)
    return PeerState::gone;
  return PeerState::has_sent;
}

/// Asio waits for a socket with an empty read, which never completes on a listener. Its
/// `async_accept()` would hold a socket of a worker's context, which may be destroyed first.
struct Listener::Event {
  explicit Event(const boost::asio::any_io_executor& executor)
      : handle(executor, CreateEventW(nullptr, FALSE, FALSE, nullptr)) {}

  boost::asio::windows::object_handle handle;
};

// Here SO_REUSEADDR would let two servers share a port, and a restart does not need it.
Listener::Listener(const boost::asio::any_io_executor& executor,
                   const boost::asio::ip::tcp::endpoint& endpoint)
    : acceptor(executor, endpoint, false), event_(std::make_shared<Event>(executor)) {
  acceptor.non_blocking(true);
  if (WSAEventSelect(acceptor.native_handle(), event_->handle.native_handle(), FD_ACCEPT) != 0)
    throw boost::system::system_error(WSAGetLastError(), boost::system::system_category());
}

void Listener::async_wait(std::function<void(boost::system::error_code)> then) {
  event_->handle.async_wait(std::move(then));
}

void Listener::close() noexcept {
  boost::system::error_code ignored;
  (void)acceptor.close(ignored);
  (void)event_->handle.close(ignored);
}

}  // namespace cochat::platform
