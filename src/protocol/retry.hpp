#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <optional>

namespace cochat::protocol {

/// Whether a chunk with no output would still spoil the answer of another attempt: it has a finish
/// reason, or a piece of something that cochat does not model, such as audio.
inline bool is_part_of_answer(const ChatChunk& chunk) {
  const auto is_piece = [](const boost::json::key_value_pair& member) {
    return member.value().is_object() && !member.value().get_object().empty();
  };
  return std::ranges::any_of(chunk.choices(), [&](const ChoiceDelta& choice) {
    return choice.finish_reason() != FinishReason::none ||
           std::ranges::any_of(choice.message_extra(), is_piece);
  });
}

/// Where a call stands when an attempt has failed.
struct RetryState {
  int retries_done = 0;
  int max_retries = 0;
  bool has_output = false;
  std::chrono::milliseconds time_left = std::chrono::milliseconds::max();
  double jitter = 0;  ///< Random, from 0 to 1.
};

/// How long to wait before another attempt, or none if `error` is the call's end.
inline std::optional<std::chrono::milliseconds> retry_delay(const Error& error,
                                                            const RetryState& state) {
  using namespace std::chrono_literals;
  if (state.has_output || state.retries_done >= state.max_retries || !error.retryable()) return {};
  const double backoff = 500 << std::min(state.retries_done, 4);
  const auto delay = error.details().retry_after.value_or(
      std::chrono::milliseconds(std::lround(backoff * (1 - state.jitter / 4))));
  if (delay > 120s || delay >= state.time_left) return {};
  return delay;
}

}  // namespace cochat::protocol
