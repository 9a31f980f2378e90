#include "server/raw_socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace cochat::server {

std::size_t send_now(int descriptor, std::string_view bytes) noexcept {
  const ssize_t sent = ::send(descriptor, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? 0 : static_cast<std::size_t>(sent);
}

PeerState peer_state(int descriptor) noexcept {
  char byte = 0;
  const ssize_t size = ::recv(descriptor, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return PeerState::silent;
  if (size <= 0) return PeerState::gone;
#ifdef POLLRDHUP
  // The end of input may stand behind unread bytes, such as TLS's `close_notify`.
  pollfd question{descriptor, POLLRDHUP, 0};
  if (::poll(&question, 1, 0) > 0) return PeerState::gone;
#endif
  return PeerState::has_sent;
}

void tune_for_streaming(int descriptor) noexcept {
  const auto set = [descriptor](int option, int value) {
    ::setsockopt(descriptor, IPPROTO_TCP, option, &value, sizeof value);
  };
  set(TCP_NODELAY, 1);
#ifdef TCP_NOTSENT_LOWAT
  set(TCP_NOTSENT_LOWAT, 32 << 10);
#endif
}

}  // namespace cochat::server
