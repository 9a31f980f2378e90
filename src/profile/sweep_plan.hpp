#pragma once

#include <algorithm>
#include <chrono>
#include <cochat/profile_sweep.hpp>
#include <optional>

#include "profile/load_rules.hpp"
#include "profile/sweep_search.hpp"

namespace cochat::profiling {

/// Gives each step of a sweep its options, and tells the search what came of it.
class SweepPlan {
 public:
  explicit SweepPlan(const SweepOptions& options)
      : options_(with_length(options.profile)),
        // Loads nearer to the edge than this would each take the whole of `max_duration`.
        search_(load_of(options_), options.max_load, !options_.rate,
                options_.max_duration ? 1.1 : 1.05) {}

  /// The options of the next step, or nothing when the sweep is over.
  std::optional<ProfileOptions> next() const {
    const std::optional<double> load = search_.next();
    if (!load) return std::nullopt;
    ProfileOptions step = options_;
    if (step.rate) {
      step.rate = load;
    } else {
      step.concurrency = static_cast<std::size_t>(*load);
      // With fewer calls the load would never be reached, or not be kept up.
      step.requests = std::max(step.requests, 2 * step.concurrency);
    }
    if (search_.is_climbing_to(*load)) step.max_duration.reset();
    return step;
  }

  void record(const ProfileReport& step) {
    const bool was_cut_short = options_.max_duration && search_.is_climbing_to(step.load);
    search_.record(step.load, step.meets_limits(),
                   !was_cut_short || Evidence(options_, step).is_clear_after(*options_.duration));
    options_.warmup = 0;
    // With the same arrivals in every step, their luck would never even out.
    if (options_.max_duration) ++options_.seed;
  }

  const SweepSearch& search() const { return search_; }

  /// `options` with the length that a sweep's steps have if they name none.
  static ProfileOptions with_length(ProfileOptions options) {
    if (options.duration) return options;
    options.max_duration.reset();
    if (options.requests > 0) return options;
    if (options.rate) {
      options.duration = std::chrono::seconds(30);
      options.max_duration = std::chrono::minutes(10);
    } else {
      options.requests = ProfileOptions().requests;
    }
    return options;
  }

 private:
  ProfileOptions options_;
  SweepSearch search_;
};

}  // namespace cochat::profiling
