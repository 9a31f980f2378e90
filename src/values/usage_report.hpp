#pragma once

#include <array>
#include <cochat/usage.hpp>
#include <optional>

namespace cochat::values {

inline constexpr std::array usage_counts{
    &Usage::prompt_tokens,    &Usage::completion_tokens,   &Usage::total_tokens,
    &Usage::cached_tokens,    &Usage::cache_write_tokens,  &Usage::long_cache_write_tokens,
    &Usage::reasoning_tokens, &Usage::prompt_audio_tokens, &Usage::completion_audio_tokens};

/// `Usage::update()` for all but the other members.
void take_figures(Usage& known, const Usage& later);

/// Adds a later `report`, if there is one, to what is known of a call. Returns whether there was.
inline bool take_report(std::optional<Usage>& known, const std::optional<Usage>& report) {
  if (report) (known ? *known : known.emplace()).update(*report);
  return report.has_value();
}

/// Adds the usage of one more request, if it has any, to that of a call which takes several.
inline void add_usage(std::optional<Usage>& sum, const std::optional<Usage>& more) {
  if (sum && more) *sum += *more;
  if (!sum) sum = more;
}

}  // namespace cochat::values
