#include "policy/attempts.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "platform/random.hpp"

namespace cochat::policy {

// Even with no output, a chunk would mix into the answer of another attempt if it has a finish
// reason, an item of the turn, or a piece of something that cochat does not model, such as audio.
bool is_part_of_answer(const ChatChunk& chunk) {
  const auto is_piece = [](const boost::json::key_value_pair& member) {
    const boost::json::value& value = member.value();
    return (value.is_object() && !value.get_object().empty()) ||
           (value.is_array() && !value.get_array().empty());
  };
  return std::ranges::any_of(chunk.choices(), [&](const ChoiceDelta& choice) {
    return choice.has_output() || !choice.turn().items.empty() ||
           choice.finish_reason() != FinishReason::none ||
           std::ranges::any_of(choice.message_extra(), is_piece);
  });
}

std::optional<RetryInfo> Attempts::plan_retry(const Error& error,
                                              std::chrono::milliseconds time_left, double jitter) {
  if (!would_retry(error)) return std::nullopt;
  const double backoff = 500 << std::min(retries_, 4);
  const auto delay = error.details().retry_after.value_or(
      std::chrono::milliseconds(std::lround(backoff * (1 - jitter / 4))));
  if (delay > std::chrono::seconds(120) || delay >= time_left) return std::nullopt;
  return RetryInfo(++retries_, delay, error);
}

double random_jitter() {
  thread_local std::minstd_rand random(static_cast<unsigned>(platform::random_bits()));
  return std::uniform_real_distribution<>()(random);
}

}  // namespace cochat::policy
