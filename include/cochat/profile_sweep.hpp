#pragma once

#include <cochat/profile.hpp>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cochat {

/// How a sweep searches.
struct SweepOptions {
  /// Leaves the length of the steps to the sweep.
  SweepOptions() { profile.requests = 0; }

  /// The options of every step. The sweep varies `rate` if that is set, or else `concurrency`, and
  /// begins at its value. Only the first step has the warm-up. A step of a closed loop makes at
  /// least twice as many calls as its concurrency. With no `duration` and 0 `requests`, such a step
  /// makes 100 calls, and one by rate has a `duration` of 30 s and a `max_duration` of 10 minutes.
  /// `max_duration` applies only to the steps that narrow in or repeat a load.
  ProfileOptions profile;
  double max_load = 1024;  ///< The highest rate or concurrency to try.

  /// Is called before each step starts. If it throws, the sweep ends.
  std::function<void(const ProfileOptions&)> on_step_start;
  /// Is called after each step has ended. If it throws, the sweep ends.
  std::function<void(const ProfileReport&)> on_step_end;
};

/// What a sweep found.
struct SweepReport {
  SweepReport() = default;

  /// The settings of the first step, but with `sweep`, `start_load` and `max_load` in place of its
  /// load.
  boost::json::object settings;
  std::vector<ProfileReport> steps;  ///< In the order that they ran. A load may appear twice.
  /// The place in `steps` of the highest load at which 99% of calls met the limits, if any did.
  std::optional<std::size_t> best;
  bool interrupted = false;           ///< Whether the search was ended early.
  std::string answer;                 ///< The result in one sentence.
  std::vector<std::string> warnings;  ///< Sentences on why the answer may mislead.
};

/// Finds the highest load at which 99% of calls succeed within the limits. It runs `profile()` at
/// doubling loads until one misses, and then narrows in to 5%, or to 10% with `max_duration`.
/// Throws as `profile()` does, and also if `max_load` is below the first load.
/// @executor It runs on the executor of the coroutine that awaits it.
/// @cancellation After terminal cancellation or a stop request, it still returns the steps so far.
boost::asio::awaitable<SweepReport> profile_sweep(Client client, std::vector<ChatRequest> requests,
                                                  SweepOptions options = SweepOptions());

/// The sweep, with each step's report, as one line of JSON.
std::string to_json(const SweepReport& sweep);
/// The steps, plots and answer, for a terminal. The warnings are left out.
std::string to_text(const SweepReport& sweep);
/// One self-contained page with the answer, the steps, and plots of latency against throughput.
std::string to_html(const SweepReport& sweep, std::string_view title);

}  // namespace cochat
