#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "async/wait_queue.hpp"
#include "transport/http2/session_pool.hpp"
#include "transport/response.hpp"

namespace cochat::transport::http2 {

/// One stream of a session. Destroying it resets that stream alone, unless it has ended.
class Response final : public transport::Response {
 public:
  /// A large window is charged to `memory`, which may be null.
  explicit Response(SessionPool::Lease lease, std::shared_ptr<MemoryAccount> memory = nullptr);
  ~Response() override;

  /// `body` must last until it `is_answered()`.
  void send(const Target& target, std::string_view body);

  /// Whether the head has come, or never will.
  bool is_answered() const;

  /// False if the request is to be sent again: it was refused, or it found the connection dead and
  /// `may_repeat`. Throws any other failure.
  bool take_head(bool may_repeat);

  /// Whether the server has said how many streams it takes, or never will.
  bool knows_limit() const noexcept { return session_->stream_limit() != 0 || !is_usable(); }
  bool is_usable() const noexcept { return session_->takes_requests(); }

  void hold(async::Semaphore::Permit permit) noexcept { permit_ = std::move(permit); }

  std::string_view next_piece() override;
  void wait(const asio::any_io_executor& executor, asio::cancellation_slot slot,
            detail::UniqueCallback then) override;
  void discard(const asio::any_io_executor&) override { may_finish_ = true; }

 private:
  bool has_news() const noexcept;
  void credit(std::unique_lock<async::Serial>& guard);

  async::Semaphore::Permit permit_;  // It goes last, so that the next call finds the lease free.
  SessionPool::Lease lease_;
  Session* session_;
  std::vector<char> piece_;
  SpareMemory memory_;
  Clock::time_point credited_at_;
  bool has_waited_ = true;  // Since the last piece. The first follows the wait for the head.
  bool may_finish_ = false;
  AwaitedStream stream_;
};

}  // namespace cochat::transport::http2
