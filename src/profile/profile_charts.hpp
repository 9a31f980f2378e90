#pragma once

#include <cochat/profile_sweep.hpp>
#include <cstddef>
#include <string>

#include "profile/report_tables.hpp"

namespace cochat::profiling {

inline constexpr std::size_t max_timeline_rows = 1000;

/// Inline SVG, coloured by the page's classes `wait`, `flow`, `fail`, `grid` and `mark`.
std::string histogram_svg(const Distribution& times);
/// One bar for each call, or for an even sample of many calls.
std::string timeline_svg(const ProfileReport& report);
/// `curve` must have points.
std::string sweep_svg(const SweepReport& sweep, const SweepCurve& curve);

}  // namespace cochat::profiling
