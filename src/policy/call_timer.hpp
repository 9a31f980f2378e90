#pragma once

#include <cochat/async_generator.hpp>
#include <exception>
#include <optional>

#include "policy/deadlines.hpp"

namespace cochat::policy {

/// Keeps the `Deadlines` of the call in whose generator it lives: when one passes, what the body
/// awaits is cancelled, and `explain()` turns that into the timeout's error.
class CallTimer {
 public:
  /// `of_router` is the call's `CallOptions::upstream_clock`, which must outlive the timer.
  CallTimer(GeneratorControl generator, const Timeouts& of_call, const Timeouts& of_client = {},
            detail::UpstreamClock* of_router = nullptr)
      : deadlines_(of_call, of_client, Clock::now()),
        generator_(generator),
        upstream_(of_router != nullptr ? of_router : &own_clock_) {
    upstream_->expect_request();
    watch();
  }

  /// These two stand around a wait in this process.
  void begin_local_wait() { upstream_->stop(); }
  void end_local_wait() { upstream_->restart(Clock::now()); }

  /// Returns when the time for that is up.
  Clock::time_point begin_connecting() {
    deadlines_.begin_connecting(Clock::now());
    return watch();
  }

  void begin_request() {
    upstream_->note_request();
    deadlines_.begin_request(Clock::now());
    watch();
  }
  bool has_sent() const noexcept { return upstream_->has_sent(); }

  void end_attempt() {
    deadlines_.end_attempt();
    watch();
  }

  /// Ends what is awaited next after `span` at the latest.
  void shorten(std::chrono::milliseconds span) const {
    generator_.expire_at(std::min(deadlines_.nearest(), after(Clock::now(), span)));
  }

  /// These two stand around each `co_yield`.
  void hand_over(const ChatChunk& chunk) {
    if (deadlines_.hand_over(chunk)) paused_at_ = Clock::now();
  }
  void resume() {
    if (paused_at_) deadlines_.excuse(Clock::now() - *std::exchange(paused_at_, std::nullopt));
  }

  /// Throws if a timeout has passed, as it may though every wait is short.
  void begin_wait() {
    const Clock::time_point now = Clock::now();
    deadlines_.begin_wait(now);
    if (now >= watch()) throw deadlines_.error(*upstream_);
  }

  /// A body that is really cancelled is not resumed, so a cancellation that it sees is a timeout.
  Error explain(const std::exception_ptr& failure) const {
    const Error error = Error::from(failure);
    const bool is_timeout =
        error.kind() == ErrorKind::cancelled && Clock::now() >= deadlines_.nearest();
    return is_timeout ? deadlines_.error(*upstream_) : error;
  }

  std::chrono::milliseconds time_left() const { return deadlines_.time_left(Clock::now()); }

 private:
  Clock::time_point watch() const {
    generator_.expire_at(deadlines_.nearest());
    return deadlines_.nearest();
  }

  Deadlines deadlines_;
  std::optional<Clock::time_point> paused_at_;
  GeneratorControl generator_;
  detail::UpstreamClock own_clock_{Clock::time_point::min()};
  detail::UpstreamClock* upstream_;
};

}  // namespace cochat::policy
