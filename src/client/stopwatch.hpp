#pragma once

#include <algorithm>
#include <cochat/timing.hpp>
#include <exception>

#include "base/time.hpp"
#include "client/call_recorder.hpp"

namespace cochat::client {

/// Builds the `Timing` of a call that starts when this is made. It adds to a `CallRecorder` the
/// time of each chunk, which no other call should pay memory for.
class Stopwatch {
 public:
  Stopwatch() : start_(Clock::now()), last_chunk_(start_) {
    timing_.started_at = std::chrono::system_clock::now();
  }

  Clock::time_point start() const { return start_; }

  void add(const ChatChunk& chunk) {
    // A chunk that a stage made, or that is replayed, has no read time within this call.
    last_chunk_ =
        chunk.received_at() >= start_ ? std::max(chunk.received_at(), last_chunk_) : Clock::now();
    if (timing_.chunks++ == 0) timing_.first_chunk = last_chunk_ - start_;
    recorder_.see(chunk);
    if (!chunk.has_output()) return;
    timing_.has_reasoning = timing_.has_reasoning ||
                            std::ranges::any_of(chunk.choices(), [](const ChoiceDelta& choice) {
                              return !choice.reasoning().empty();
                            });
    if (timing_.first_token) {
      timing_.gaps.push_back(last_chunk_ - last_output_);
    } else {
      timing_.first_token = last_chunk_ - start_;
    }
    last_output_ = last_chunk_;
  }

  void add(const ChatCompletion& whole) { recorder_.see(whole); }

  /// Each of these ends the call, and may be used once.
  Timing finish(const std::exception_ptr& failure = nullptr) {
    if (failure) recorder_.fail(Error::from(failure));
    timing_.end = recorder_.end();
    const bool ended_with_chunk = timing_.end.outcome == Outcome::finished && timing_.chunks > 0;
    timing_.latency = (ended_with_chunk ? last_chunk_ : Clock::now()) - start_;
    timing_.ended_at = timing_.started_at + timing_.latency;

    return std::move(timing_);
  }

  Timing cancel() {
    recorder_.abandon();
    return finish();
  }

 private:
  Timing timing_;
  CallRecorder recorder_;
  Clock::time_point start_;
  Clock::time_point last_chunk_;
  Clock::time_point last_output_;
};

}  // namespace cochat::client
