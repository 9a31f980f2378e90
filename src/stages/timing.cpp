#include <algorithm>
#include <cochat/timing.hpp>
#include <utility>

#include "stages/stopwatch.hpp"

namespace cochat {

bool Timing::has_token_count() const noexcept { return end.usage && end.usage->output_tokens(); }

std::int64_t Timing::output_tokens() const noexcept {
  if (has_token_count()) return *end.usage->output_tokens();
  return first_token ? std::ssize(gaps) + 1 : 0;
}

std::optional<Timing::Duration> Timing::time_per_output_token() const noexcept {
  if (!first_token || output_tokens() < 2) return std::nullopt;
  return (latency - *first_token) / (output_tokens() - 1);
}

namespace stages {

Stopwatch::Stopwatch() : start_(Clock::now()), last_chunk_(start_) {
  timing_.started_at = std::chrono::system_clock::now();
}

void Stopwatch::add(const ChatChunk& chunk) {
  // A chunk that a stage made, or that is replayed, has no read time within this call.
  last_chunk_ =
      chunk.received_at() >= start_ ? std::max(chunk.received_at(), last_chunk_) : Clock::now();
  if (timing_.chunks++ == 0) timing_.first_chunk = last_chunk_ - start_;
  if (const std::optional<Usage>& usage = chunk.usage()) {
    if (!timing_.end.usage) timing_.end.usage.emplace();
    timing_.end.usage->update(*usage);
  }
  if (!chunk.has_output()) return;
  if (timing_.first_token) {
    timing_.gaps.push_back(last_chunk_ - last_output_);
  } else {
    timing_.first_token = last_chunk_ - start_;
  }
  last_output_ = last_chunk_;
}

Timing Stopwatch::finish(const std::exception_ptr& failure) {
  if (!failure) return stop(Outcome::finished);
  Error error = Error::from(failure);
  if (error.kind() == ErrorKind::cancelled) return cancel();
  timing_.end.error = std::move(error);
  return stop(Outcome::failed);
}

Timing Stopwatch::stop(Outcome outcome) {
  const bool ended_with_chunk = outcome == Outcome::finished && timing_.chunks > 0;
  timing_.latency = (ended_with_chunk ? last_chunk_ : Clock::now()) - start_;
  timing_.ended_at = timing_.started_at + timing_.latency;
  timing_.end.outcome = outcome;
  return std::move(timing_);
}

}  // namespace stages

async_generator<ChatChunk> timed(async_generator<ChatChunk> stream,
                                 std::function<void(const Timing&)> on_end) {
  detail::GeneratorState* self = co_await detail::this_generator;
  stages::Stopwatch watch;
  self->on_cancel(detail::UniqueCallback([&watch, &on_end] { on_end(watch.cancel()); }));
  std::exception_ptr failure;
  try {
    COCHAT_FOR_CO_AWAIT(ChatChunk chunk, stream) {
      watch.add(chunk);
      co_yield std::move(chunk);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  self->on_cancel(detail::UniqueCallback());
  on_end(watch.finish(failure));
  if (failure) std::rethrow_exception(failure);
}

boost::asio::awaitable<ChatCompletion> timed(boost::asio::awaitable<ChatCompletion> call,
                                             std::function<void(const Timing&)> on_end) {
  stages::Stopwatch watch;
  ChatCompletion completion;
  std::exception_ptr failure;
  try {
    completion = co_await std::move(call);
    watch.add(completion);
  } catch (...) {
    failure = std::current_exception();
  }
  on_end(watch.finish(failure));
  if (failure) std::rethrow_exception(failure);
  co_return completion;
}

}  // namespace cochat
