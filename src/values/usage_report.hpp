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

}  // namespace cochat::values
