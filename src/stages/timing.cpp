#include <algorithm>
#include <cochat/timing.hpp>
#include <utility>

#include "client/stopwatch.hpp"

namespace cochat {

bool Timing::has_token_count() const noexcept { return end.usage && end.usage->output_tokens(); }

std::int64_t Timing::output_tokens() const noexcept {
  if (has_token_count()) return *end.usage->output_tokens();
  return first_token ? std::ssize(gaps) + 1 : 0;
}

std::optional<Timing::Duration> Timing::time_per_output_token() const noexcept {
  std::int64_t tokens = output_tokens();
  if (has_token_count() && !has_reasoning) {
    // Reasoning in think tags was streamed as content, which the number of chunks shows.
    const std::int64_t streamed = tokens - end.usage->reasoning_tokens.value_or(0);
    tokens = std::max(streamed, std::min<std::int64_t>(tokens, std::ssize(gaps) + 1));
  }
  if (!first_token || tokens < 2) return std::nullopt;
  return (latency - *first_token) / (tokens - 1);
}

async_generator<ChatChunk> timed(async_generator<ChatChunk> stream,
                                 std::function<void(const Timing&)> on_end) {
  const GeneratorControl self = co_await this_generator;
  client::Stopwatch watch;
  self.on_cancel([&watch, &on_end] { on_end(watch.cancel()); });
  std::exception_ptr failure;
  try {
    COCHAT_FOR_CO_AWAIT(ChatChunk chunk, stream) {
      watch.add(chunk);
      co_yield std::move(chunk);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  self.on_cancel([] {});
  on_end(watch.finish(failure));
  if (failure) std::rethrow_exception(failure);
}

asio::awaitable<ChatCompletion> timed(asio::awaitable<ChatCompletion> call,
                                      std::function<void(const Timing&)> on_end) {
  client::Stopwatch watch;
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
