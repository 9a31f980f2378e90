#pragma once

#include <chrono>
#include <cochat/async_generator.hpp>
#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/observer.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace cochat {

/// How long one call took. Durations are on the steady clock, and count from the first pull to a
/// chunk's `received_at()`. An output chunk has content, reasoning, a refusal or a tool call.
struct Timing {
  /// The unit of every time here.
  using Duration = std::chrono::nanoseconds;

  Timing() = default;

  std::chrono::sys_time<Duration> started_at;  ///< The wall clock at the start.
  std::chrono::sys_time<Duration> ended_at;    ///< `started_at + latency`.
  std::optional<Duration> first_chunk;         ///< To the first chunk of any kind.
  std::optional<Duration> first_token;  ///< To the first output chunk. Unset if not streamed.
  std::vector<Duration> gaps;           ///< From each output chunk to the next.
  Duration latency{};      ///< To the last chunk, or to the moment of a failure or cancellation.
  std::size_t chunks = 0;  ///< Of any kind.
  CallEnd end;             ///< The outcome, the error and the reported usage.

  /// Whether the usage has a count of output tokens.
  bool has_token_count() const noexcept;
  /// That count, or else the number of output chunks.
  std::int64_t output_tokens() const noexcept;
  /// (latency - first_token) / (output_tokens() - 1), if there is a first token and a second.
  std::optional<Duration> time_per_output_token() const noexcept;
};

/// A stage that passes `stream` on unchanged, and calls `on_end` once, when it finishes, fails or
/// is cancelled; never, if it is not pulled. `on_end` must not throw. A stream is read only while
/// it is pulled, so a slow consumer's delays are part of the timing.
async_generator<ChatChunk> timed(async_generator<ChatChunk> stream,
                                 std::function<void(const Timing&)> on_end);
/// The same for a call that is not streamed, such as `client.complete(request)`.
boost::asio::awaitable<ChatCompletion> timed(boost::asio::awaitable<ChatCompletion> call,
                                             std::function<void(const Timing&)> on_end);

}  // namespace cochat
