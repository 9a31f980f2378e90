// Default sweeps by rate of simulated servers, with no clock. docs/profile.md has the figures.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <queue>

#include "profile/profile_report.hpp"
#include "profile/sweep_plan.hpp"

namespace cochat::test::sweep_accuracy {

using cochat::profiling::Arrivals;
using cochat::profiling::Seconds;

/// Gives each call a slot, in the order of arrival. The first token takes a fifth of `answer_s`.
struct Server {
  const char* name;
  int slots;
  double answer_s;
  bool is_random;  ///< Whether the time after the first token is exponential, or always the same.
  double limit_s;
  double capacity;  ///< The rate at which 1% of 4,000,000 simulated calls were late.
  double minutes;   ///< What a sweep may take on average.
};

void PrintTo(const Server& server, std::ostream* out) { *out << server.name; }

Timing::Duration time_of(double seconds) {
  return std::chrono::duration_cast<Timing::Duration>(Seconds(seconds));
}

template <class T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// What `profile()` would measure, as far as a sweep reads it.
ProfileReport simulate(const Server& server, const ProfileOptions& options) {
  const Clock::time_point start;
  const Timing::Duration to_first = time_of(server.answer_s / 5);
  cochat::profiling::CallBudget budget(options, start);
  Arrivals arrivals(options.seed), answers(~options.seed);
  LeastFirst<Clock::time_point> free_at({}, std::vector(server.slots, start));
  LeastFirst<std::pair<Clock::time_point, std::size_t>> open;
  ProfileReport report;
  report.load = *options.rate;
  for (Clock::time_point now = start;; now += arrivals.next_gap(report.load)) {
    for (; !open.empty() && open.top().first <= now; open.pop()) {
      budget.count(report.records[open.top().second], open.top().first);
    }
    if (!budget.allows(report.records.size(), now)) break;
    ProfileRecord& record = report.records.emplace_back();
    record.timing.first_token = std::max(now, free_at.top()) - now + to_first;
    record.timing.latency =
        *record.timing.first_token +
        (server.is_random ? answers.next_gap(1.25 / server.answer_s) : 4 * to_first);
    record.is_good = cochat::profiling::is_good(record.timing, options);
    free_at.pop();
    free_at.push(now + record.timing.latency);
    open.emplace(now + record.timing.latency, report.records.size() - 1);
    report.duration = std::max<Seconds>(report.duration, now + record.timing.latency - start);
  }
  const auto good = std::ranges::count(report.records, true, &ProfileRecord::is_good);
  report.slo_attainment = static_cast<double>(good) / static_cast<double>(report.records.size());
  return report;
}

SweepReport sweep_of(const Server& server, double first_rate, int seed) {
  SweepOptions options;
  options.profile.max_first_token = time_of(server.limit_s);
  options.profile.rate = first_rate;
  options.profile.seed = seed;
  cochat::profiling::SweepPlan plan(options);
  SweepReport sweep;
  while (const std::optional<ProfileOptions> step = plan.next()) {
    plan.record(sweep.steps.emplace_back(simulate(server, *step)));
  }
  cochat::profiling::summarise_sweep(sweep, plan.search(), options);
  return sweep;
}

class SweepAccuracy : public testing::TestWithParam<Server> {};

TEST_P(SweepAccuracy, NineInTenAreWithinFifteenPercentOrASlowServerGetsAWarning) {
  const char* const wanted = std::getenv("COCHAT_SWEEPS");
  const int count = wanted != nullptr ? std::stoi(wanted) : 10;
  const Server& server = GetParam();
  std::vector<double> errors;
  double minutes = 0;
  int warned = 0;
  for (int i = 0; i < count; ++i) {
    // The first rates range from an eighth of the capacity to twice it.
    const SweepReport sweep =
        sweep_of(server, server.capacity * std::exp2(4.0 * i / count - 3), 100 * i);
    errors.push_back(100 * (sweep.steps.at(sweep.best.value()).load / server.capacity - 1));
    for (const ProfileReport& step : sweep.steps) minutes += step.duration.count() / 60 / count;
    if (!sweep.warnings.empty()) ++warned;
  }
  const auto close = std::ranges::count_if(errors, [](double off) { return std::abs(off) <= 15; });
  std::printf("%td of %d within 15%%, from %+.0f%% to %+.0f%%, %d warned, in %.0f minutes\n", close,
              count, std::ranges::min(errors), std::ranges::max(errors), warned, minutes);
  EXPECT_GE(server.capacity < 2 ? warned : close, count * 9 / 10);
  EXPECT_LE(minutes, server.minutes);
}

INSTANTIATE_TEST_SUITE_P(, SweepAccuracy,
                         testing::Values(Server{"FourSlowRandomSlots", 4, 4, true, 2, 0.274, 90},
                                         Server{"TwoSlots", 2, 0.5, false, 0.35, 0.572, 90},
                                         Server{"OneSlot", 1, 0.1, false, 0.12, 1.35, 90},
                                         Server{"ThreeSlots", 3, 0.2, false, 0.14, 4.13, 60},
                                         Server{"ThreeSlotsWithAQueue", 3, 0.5, false, 1.35, 4.48,
                                                35},
                                         Server{"ThreeRandomSlots", 3, 0.5, true, 1.35, 3.65, 45},
                                         Server{"TenSlots", 10, 0.5, false, 0.35, 13.7, 16},
                                         Server{"TenRandomSlots", 10, 0.5, true, 0.35, 12.1, 20},
                                         Server{"ALooseLimit", 10, 0.5, false, 10, 19.8, 20},
                                         Server{"LongAnswers", 24, 4.5, false, 1.4, 3.5, 45},
                                         Server{"VeryLongRandomAnswers", 64, 20, true, 6, 2.53, 70},
                                         Server{"ManySlots", 48, 0.5, false, 0.35, 88.2, 5}),
                         testing::PrintToStringParamName());

}  // namespace cochat::test::sweep_accuracy
