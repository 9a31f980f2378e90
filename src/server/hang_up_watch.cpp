#include "server/hang_up_watch.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <utility>

namespace cochat::server {
namespace {

enum class PeerState { silent, has_sent, gone };

/// What can be told of a socket's other end without consuming anything.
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

}  // namespace

std::shared_ptr<HangUpWatch> HangUpWatch::start(detail::AnswerSocket& socket,
                                                const asio::any_io_executor& executor,
                                                std::function<void()> on_gone) {
  auto watch = std::make_shared<HangUpWatch>(socket, executor, std::move(on_gone));
  watch->wait_for_bytes();
  return watch;
}

void HangUpWatch::stop() {
  if (!std::exchange(on_gone_, nullptr)) return;
  cancel_.emit(asio::cancellation_type::terminal);
  probe_.reset();
}

void HangUpWatch::wait_for_bytes() {
  socket_->wait_readable(executor_, cancel_.slot(),
                         [self = shared_from_this()](auto error) { self->check(error); });
}

void HangUpWatch::check(boost::system::error_code error) {
  if (!on_gone_) return;
  const PeerState state = error ? PeerState::gone : peer_state(socket_->descriptor);
  if (state == PeerState::gone) return std::exchange(on_gone_, nullptr)();
  if (state == PeerState::silent) return wait_for_bytes();
  // No event announces a hang-up behind unread bytes.
  probe_.emplace(executor_, std::chrono::milliseconds(100));
  probe_->async_wait([self = shared_from_this()](auto failure) { self->check(failure); });
}

}  // namespace cochat::server
