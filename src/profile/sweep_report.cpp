#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "profile/load_rules.hpp"
#include "profile/profile_report.hpp"
#include "profile/report_tables.hpp"
#include "profile/sweep_plan.hpp"

namespace cochat::profiling {
namespace {

/// The place of the last whole step at `load`.
std::optional<std::size_t> step_at(const SweepReport& sweep, std::optional<double> load) {
  for (std::size_t i = sweep.steps.size(); i-- > 0;) {
    if (sweep.steps[i].load == load && !sweep.steps[i].interrupted) return i;
  }
  return std::nullopt;
}

/// With no limit on it, the wait for a first token may be any length, so the answer gives it.
std::string wait_text(const ProfileReport& best, const ProfileOptions& options) {
  if (options.max_first_token || best.first_token.samples().empty()) return "";
  return ", and a time to first token of " +
         decimal_text(best.first_token.percentile(99).count(), 0) + " ms at p99";
}

std::string answer_text(const SweepReport& sweep, std::optional<std::size_t> bound,
                        const ProfileOptions& options) {
  if (!sweep.best) {
    if (!bound) return "No step was finished.";
    const ProfileReport& lowest = sweep.steps[*bound];
    return "No load met the limits: at " + load_text(lowest) + ", " +
           (lowest.failed == lowest.records.size()
                ? "every call failed."
                : percent_text(lowest.slo_attainment.value_or(0)) + " of calls did.");
  }
  const ProfileReport& best = sweep.steps[*sweep.best];
  return std::string(bound && !sweep.interrupted ? "The highest load within the limits is "
                                                 : "The server takes at least ") +
         load_text(best) + ", with " + decimal_text(best.requests_per_second, 2) +
         " requests/s and " + decimal_text(best.output_tokens_per_second, 0) + " output tokens/s" +
         wait_text(best, options) + ".";
}

/// Whether first tokens came clearly later in `step` than they do on an idle server.
bool was_queueing(const ProfileReport& step, const ProfileReport& lightest) {
  using Milliseconds = Distribution::Milliseconds;
  // A server that takes every call at once also slows its first token, about as much as the others.
  const Milliseconds slack = Milliseconds(20) + 2 * step.time_per_output_token.percentile(50) +
                             step.loop_lag.percentile(99);
  const auto excused = [slack](Milliseconds idle) { return 1.25 * idle + slack; };
  if (step.first_token.mean() > excused(lightest.first_token.percentile(90))) return true;
  // The lightest step may have had a queue too, but every step starts with none. Then all of its
  // later calls wait longer than its quickest, by more than they vary.
  std::vector<Timing::Duration> waits;
  for (const ProfileRecord& record : step.records | std::views::drop(step.records.size() / 2)) {
    if (record.is_good && record.timing.first_token) waits.push_back(*record.timing.first_token);
  }
  const Distribution later(std::move(waits));
  const Milliseconds spread = later.percentile(50) - later.percentile(0);
  return later.percentile(0) - spread > excused(step.first_token.percentile(0));
}

void warn_of_a_queue(SweepReport& sweep, const ProfileReport& best) {
  const std::vector<const ProfileReport*> steps = steps_by_load(sweep);
  const auto has_times = [](const auto* step) { return !step->first_token.samples().empty(); };
  if (!has_times(&best) || !was_queueing(best, **std::ranges::find_if(steps, has_times))) return;
  sweep.warnings.push_back(
      "calls were queueing at " + load_text(best) +
      ", which the time per token does not show: limit the time to first token too (--slo-ttft)");
}

void warn_of_short_steps(SweepReport& sweep, const ProfileReport& best,
                         const ProfileOptions& options) {
  const auto calls = static_cast<double>(best.records.size());
  // It takes 100 calls to tell 99%. Random arrivals miss in bursts, and so take more.
  Seconds needed = best.duration * (100 / calls);
  if (options.rate) {
    needed = std::max(Seconds(2000 / best.load), Evidence(options, best).time_for_a_queue());
  }
  // A rate's answer moves a little from one sweep to the next, and the advice must not chase it.
  if (best.duration >= needed * (options.rate ? 0.7 : 1)) return;
  sweep.warnings.push_back("the answer rests on " + decimal_text(calls, 0) +
                           " calls, and may be far off: make the steps last " +
                           decimal_text(std::ceil(needed.count()), 0) + " s or more");
}

}  // namespace

std::string load_text(const ProfileReport& step) {
  const json::value* rate = step.settings.if_contains("rate");
  return rate != nullptr && !rate->is_null() ? "rate " + number_text(step.load) + "/s"
                                             : "concurrency " + decimal_text(step.load, 0);
}

void summarise_sweep(SweepReport& sweep, const SweepSearch& search, const SweepOptions& options) {
  if (!sweep.steps.empty()) sweep.settings = sweep.steps[0].settings;
  sweep.settings["concurrency"] = sweep.settings["rate"] = nullptr;
  sweep.settings["sweep"] = options.profile.rate ? "rate" : "concurrency";
  sweep.settings["start_load"] = load_of(options.profile);
  sweep.settings["max_load"] = options.max_load;
  if (const auto most = SweepPlan::with_length(options.profile).max_duration) {
    sweep.settings["max_duration_s"] = Seconds(*most).count();
  }

  sweep.best = step_at(sweep, search.best());
  const std::optional<std::size_t> bound = step_at(sweep, search.bound());
  sweep.answer = answer_text(sweep, bound, options.profile);
  if (sweep.interrupted) {
    sweep.warnings.emplace_back("the sweep was interrupted before it had narrowed in");
  } else if (sweep.best && !bound) {
    sweep.warnings.emplace_back("the highest load that was allowed met the limits");
  }
  if (sweep.best) {
    if (!options.profile.max_first_token) warn_of_a_queue(sweep, sweep.steps[*sweep.best]);
    warn_of_short_steps(sweep, sweep.steps[*sweep.best], options.profile);
  }
  // Only these two steps decide the answer.
  std::set<std::string> said;
  for (const std::optional<std::size_t> place : {sweep.best, bound}) {
    if (!place) continue;
    for (const std::string& warning : sweep.steps[*place].warnings) {
      std::string words = warning;
      std::erase_if(words, [](char c) { return c >= '0' && c <= '9'; });
      if (!said.insert(std::move(words)).second) continue;
      sweep.warnings.push_back("at " + load_text(sweep.steps[*place]) + ", " + warning);
    }
  }
}

}  // namespace cochat::profiling
