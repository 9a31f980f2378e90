#include "transport/http2/response.hpp"

#include <boost/asio/post.hpp>

namespace cochat::transport::http2 {

Response::Response(SessionPool::Lease lease, std::shared_ptr<MemoryAccount> memory)
    : lease_(std::move(lease)), session_(lease_.session()), memory_(std::move(memory)) {
  if (!memory_.is_counted()) stream_.window = large_window;
  const auto guard = session_->lock();
  session_->catch_up();
}

Response::~Response() {
  const auto guard = session_->lock();
  session_->drop(stream_, may_finish_);
}

void Response::send(const Target& target, std::string_view body) {
  const auto guard = session_->lock();
  stream_.unsent = body;
  session_->open(stream_, target);
}

bool Response::is_answered() const {
  const auto guard = session_->lock();
  return stream_.is_answered();
}

bool Response::take_head(bool may_repeat) {
  const auto guard = session_->lock();
  if (session_->requires_http1()) lease_.note_http1();
  if (stream_.was_refused || (stream_.found_dead && may_repeat)) return false;
  if (!stream_.has_head) {
    throw stream_.failure.value_or(
        connection_lost("the server sent no response", asio::error::eof));
  }
  set_head(stream_.status, std::move(stream_.headers));
  credited_at_ = Clock::now();
  return true;
}

std::string_view Response::next_piece() {
  piece_.clear();
  // Thousands of slow streams should not each keep the room that one burst needed.
  if (piece_.capacity() > 1024) piece_.shrink_to_fit();

  auto guard = session_->lock();
  // The server may send more only for what has been read, so a stalled reader holds one window.
  if (stream_.arrived.empty() && session_->needs_credit(stream_)) credit(guard);
  // Other calls' reads refill the stream, but a caller looks at the clock only when it waits.
  if (!stream_.arrived.empty() && !std::exchange(has_waited_, false)) return {};
  piece_.swap(stream_.arrived);
  if (piece_.empty() && stream_.has_ended) set_ended(stream_.failure);
  return {piece_.data(), piece_.size()};
}

/// A window fills while its call is not running, so it is charged before it is granted. Only a
/// stream that is fast enough to be held up by the small one gets the large one.
void Response::credit(std::unique_lock<async::Serial>& guard) {
  const Clock::time_point now = Clock::now();
  const bool is_fast = now - std::exchange(credited_at_, now) < round_trip / 2;
  if (is_fast && stream_.window < large_window) {
    guard.unlock();  // The account may run a user's code.
    const bool may_grow = memory_.resize(large_window);
    guard.lock();
    if (may_grow) stream_.window = large_window;
  }
  session_->credit(stream_);
}

void Response::wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
                    detail::UniqueCallback then) {
  has_waited_ = true;
  if (slot.is_connected()) {
    slot.assign([this](asio::cancellation_type) {
      const auto guard = session_->lock();
      session_->wake(stream_);
    });
  }
  const auto guard = session_->lock();
  // Another thread may have read since the caller looked.
  if (has_news()) return asio::post(executor, std::move(then));
  session_->wait(stream_, executor, std::move(then));
}

bool Response::has_news() const noexcept {
  if (status() != 0) return stream_.has_ended || !stream_.arrived.empty();
  return stream_.id == 0 ? knows_limit() : stream_.is_answered();
}

}  // namespace cochat::transport::http2
