#pragma once

#include <cochat/profile_sweep.hpp>
#include <string>

#include "profile/sweep_search.hpp"

namespace cochat::profiling {

/// Works out a report's figures and warnings from its records, duration and CPU time.
void summarise(ProfileReport& report);
/// Adds the warnings that follow from a report's figures alone.
void add_warnings(ProfileReport& report);
/// Adds those that depend on the load too. `has_repeated` says that a prompt was sent twice.
void add_load_warnings(ProfileReport& report, const ProfileOptions& options, bool has_repeated);
/// Works out a sweep's settings, answer and warnings from its steps.
void summarise_sweep(SweepReport& sweep, const SweepSearch& search, const SweepOptions& options);

/// `number` with this many decimals, in any locale.
std::string decimal_text(double number, int decimals);
/// Such as "98.9%". It is rounded down, so that a share below 99% never reads as that.
std::string percent_text(double share);
/// `number` with the digits that it needs.
std::string number_text(double number);
/// Such as "concurrency 8" or "rate 12.5/s".
std::string load_text(const ProfileReport& step);

}  // namespace cochat::profiling
