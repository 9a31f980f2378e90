#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>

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
  std::optional<std::int64_t> cache_write_tokens;       ///< Input that was put in a cache.
  std::optional<std::int64_t> long_cache_write_tokens;  ///< Of that, what is kept for hours.
  std::optional<std::int64_t> reasoning_tokens;         ///< Output spent on thinking.
  std::optional<std::int64_t> prompt_audio_tokens;      ///< Input that was sound.
  std::optional<std::int64_t> completion_audio_tokens;  ///< Output that was sound.
  std::optional<double> cost;  ///< Dollars, if the provider says so itself, as OpenRouter does.
  /// Dollars that another provider bills besides, as when OpenRouter calls it with your own key.
  std::optional<double> upstream_cost;
  std::string service_tier;  ///< The tier that served the call, such as "flex", or empty.
  /// Whether cochat has estimated what the provider did not report, since the answer never ended.
  bool is_estimated = false;
  boost::json::object extra;  ///< Members that cochat does not model.

  /// The output tokens, with reasoning counted exactly once. It is
  /// `max(completion, total - prompt)`, since some providers leave reasoning out of
  /// `completion_tokens`. Use it for cost and speed.
  std::optional<std::int64_t> output_tokens() const noexcept;
  /// Applies a later report on the same call. The members that `later` has replace these, and the
  /// others stay as they are.
  void update(const Usage& later);
  /// Adds the counts and cost of another call. The sum is an estimate if either is. `service_tier`
  /// and `extra` are left as they are.
  Usage& operator+=(const Usage& other);

  bool operator==(const Usage&) const = default;
};

}  // namespace cochat
