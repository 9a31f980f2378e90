#pragma once

#include <algorithm>
#include <atomic>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/options.hpp>

#include "base/time.hpp"

namespace cochat::detail {

/// Tells whether a call has been sent, and for how long it has been waiting for its server. A wait
/// in this process, for a rate limit, a place in the pool or a key, stops it, and it then starts
/// from zero. Thread-safe.
class UpstreamClock {
 public:
  explicit UpstreamClock(Clock::time_point now) noexcept : since_(now) {}

  void stop() noexcept { since_ = end_of_time; }
  void restart(Clock::time_point now) noexcept { since_ = now; }

  /// A backend that never calls these two is taken to send at once.
  void expect_request() noexcept { expects_request_ = true; }
  void note_request() noexcept { has_sent_ = true; }
  bool has_sent() const noexcept {
    return has_sent_ || (!expects_request_ && since_.load() != end_of_time);
  }

  bool has_run_for(std::chrono::milliseconds span, Clock::time_point now) const noexcept {
    const Clock::time_point since = since_;
    return since != end_of_time && after(since, span) <= now;
  }

  /// Whether the server had a fair share of `timeout`, which passes `now`.
  bool is_to_blame_for(std::chrono::milliseconds timeout, Clock::time_point now) const noexcept {
    return has_run_for(timeout / 2, now);
  }

 private:
  std::atomic<Clock::time_point> since_;
  std::atomic<bool> expects_request_ = false;
  std::atomic<bool> has_sent_ = false;
};

}  // namespace cochat::detail

namespace cochat::policy {

/// `timeouts`, with those of `fallback` where it has none.
Timeouts with_fallback(Timeouts timeouts, const Timeouts& fallback);

/// The four timeouts of one call. It has no clock and no timer: `CallTimer` adds those.
class Deadlines {
 public:
  /// The call's own timeouts replace the client's. Those that are unset in both do not apply. The
  /// total one starts `now`.
  Deadlines(const Timeouts& of_call, const Timeouts& of_client, Clock::time_point now);

  /// Starts the connect timeout, in place of the one that was running.
  void begin_connecting(Clock::time_point now);
  /// Starts the first-token timeout likewise.
  void begin_request(Clock::time_point now);
  /// Leaves only the total timeout running.
  void end_attempt();

  /// Ends the first-token timeout.
  void note_output() noexcept {
    awaits_output_ = false;
    has_output_ = true;
    phase_due_ = end_of_time;
  }

  /// Takes note of a chunk that goes to the consumer. Returns whether a timeout is running that the
  /// consumer's time must not count toward, so that `excuse()` has to follow.
  bool hand_over(const ChatChunk& chunk) noexcept {
    if (awaits_output_ && chunk.has_output()) note_output();
    has_new_data_ = has_new_data_ || !chunk.choices().empty() || chunk.usage();
    return awaits_output_ || !has_new_data_;
  }

  /// Moves the first-token and idle timeouts by the time that the consumer took.
  void excuse(Clock::duration pause) noexcept;

  /// Comes before each wait for more, and starts the idle timeout again if data has come.
  void begin_wait(Clock::time_point now) noexcept {
    if (std::exchange(has_new_data_, false)) idle_due_ = after(now, idle_.span);
  }

  Clock::time_point nearest() const noexcept {
    return std::min({phase_due_, idle_due_, total_due_});
  }

  /// What is left of the total timeout.
  std::chrono::milliseconds time_left(Clock::time_point now) const;

  /// Names the nearest timeout, and says whose fault it is.
  Error error(const detail::UpstreamClock& upstream) const;

 private:
  struct Timeout {
    Timeout(std::optional<std::chrono::milliseconds> of_call,
            std::optional<std::chrono::milliseconds> of_client)
        : span(of_call.value_or(of_client.value_or(Timeouts::never))),
          is_shortened(span < of_client.value_or(Timeouts::never)) {}

    /// `fault` is that of a timeout which the call did not shorten.
    Error error(TimeoutKind kind, std::string_view what, Fault fault) const;

    std::chrono::milliseconds span;
    bool is_shortened;
  };

  void begin_phase(Clock::time_point due, bool awaits_output);

  Clock::time_point phase_due_ = end_of_time;  // Connect or first token.
  Clock::time_point idle_due_ = end_of_time;
  Clock::time_point total_due_;
  bool awaits_output_ = false;
  bool has_output_ = false;
  bool has_new_data_ = false;
  Timeout idle_;
  Timeout connect_;
  Timeout first_token_;
  Timeout total_;
};

}  // namespace cochat::policy
