#include "server/hang_up_watch.hpp"

#include <utility>

#include "platform/socket.hpp"

namespace cochat::server {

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
  using platform::PeerState;
  const PeerState state = error ? PeerState::gone : platform::peer_state(socket_->descriptor);
  if (state == PeerState::gone) return std::exchange(on_gone_, nullptr)();
  if (state == PeerState::silent) return wait_for_bytes();
  // No event announces a hang-up behind unread bytes.
  probe_.emplace(executor_, std::chrono::milliseconds(100));
  probe_->async_wait([self = shared_from_this()](auto failure) { self->check(failure); });
}

}  // namespace cochat::server
