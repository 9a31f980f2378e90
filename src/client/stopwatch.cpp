#include "client/stopwatch.hpp"

#include <algorithm>

namespace cochat::client {

Stopwatch::Stopwatch() : start_(Clock::now()), last_chunk_(start_) {
  timing_.started_at = std::chrono::system_clock::now();
}

void Stopwatch::add(const ChatChunk& chunk) {
  // A chunk that a stage made, or that is replayed, has no read time within this call.
  last_chunk_ =
      chunk.received_at() >= start_ ? std::max(chunk.received_at(), last_chunk_) : Clock::now();
  if (timing_.chunks++ == 0) timing_.first_chunk = last_chunk_ - start_;
  recorder_.see(chunk);
  if (!chunk.has_output()) return;
  timing_.has_reasoning =
      timing_.has_reasoning || std::ranges::any_of(chunk.choices(), [](const ChoiceDelta& choice) {
        return !choice.reasoning().empty();
      });
  if (timing_.first_token) {
    timing_.gaps.push_back(last_chunk_ - last_output_);
  } else {
    timing_.first_token = last_chunk_ - start_;
  }
  last_output_ = last_chunk_;
}

Timing Stopwatch::cancel() {
  recorder_.abandon();
  return finish();
}

Timing Stopwatch::finish(const std::exception_ptr& failure) {
  if (failure) recorder_.fail(Error::from(failure));
  timing_.end = recorder_.end();
  const bool ended_with_chunk = timing_.end.outcome == Outcome::finished && timing_.chunks > 0;
  timing_.latency = (ended_with_chunk ? last_chunk_ : Clock::now()) - start_;
  timing_.ended_at = timing_.started_at + timing_.latency;

  return std::move(timing_);
}

}  // namespace cochat::client
