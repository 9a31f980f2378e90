#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>

namespace cochat {

/// Token counts as the provider reported them. A count that it did not report is unset, not zero.
struct Usage {
  Usage() = default;
  /// The two counts and their sum.
  Usage(std::int64_t prompt, std::int64_t completion)
      : prompt_tokens(prompt), completion_tokens(completion), total_tokens(prompt + completion) {}

  std::optional<std::int64_t> prompt_tokens;            ///< Input, cached tokens included.
  std::optional<std::int64_t> completion_tokens;        ///< Output; see `output_tokens()`.
  std::optional<std::int64_t> total_tokens;             ///< Input and output.
  std::optional<std::int64_t> cached_tokens;            ///< Input that came from a cache.
  std::optional<std::int64_t> reasoning_tokens;         ///< Output spent on thinking.
  std::optional<std::int64_t> prompt_audio_tokens;      ///< Input that was sound.
  std::optional<std::int64_t> completion_audio_tokens;  ///< Output that was sound.
  std::optional<double> cost;  ///< Dollars, if the provider says so itself, as OpenRouter does.
  boost::json::object extra;   ///< Members that cochat does not model.

  /// Output with reasoning counted exactly once: max(completion, total - prompt), since some
  /// providers leave reasoning out of `completion_tokens`. Use it for cost and speed.
  std::optional<std::int64_t> output_tokens() const noexcept;
  /// Takes a later report on the same call: what it has replaces, what it lacks stays.
  void update(const Usage& later);
  /// Adds the counts and cost of another call. `extra` is left as it is.
  Usage& operator+=(const Usage& other);

  bool operator==(const Usage&) const = default;
};

}  // namespace cochat
