#pragma once

#include <algorithm>
#include <cmath>
#include <cochat/profile.hpp>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "base/time.hpp"

// The decisions of a run. None of them reads a clock.
namespace cochat::profiling {

using Seconds = std::chrono::duration<double>;

/// The gaps of a Poisson process. `std::exponential_distribution` differs between libraries.
class Arrivals {
 public:
  explicit Arrivals(std::uint64_t seed) : random_(seed) {}

  Timing::Duration next_gap(double rate) {
    const double uniform = std::ldexp(static_cast<double>(random_() >> 11), -53);
    const Seconds gap(std::min(-std::log1p(-uniform) / rate, 1e9));
    return std::chrono::duration_cast<Timing::Duration>(gap);
  }

 private:
  std::mt19937_64 random_;
};

/// Samples how late the event loop is for a tick that is always 10 ms away.
class LoopLag {
 public:
  explicit LoopLag(Clock::time_point now) : tick_(now + period) {}

  Clock::time_point next_tick() const { return tick_; }
  /// Says that the loop is awake, for the tick or for anything else.
  void wake(Clock::time_point now) {
    if (now >= tick_) samples_.push_back(now - std::exchange(tick_, now + period));
  }
  Distribution take() { return Distribution(std::move(samples_)); }

 private:
  static constexpr std::chrono::milliseconds period{10};

  Clock::time_point tick_;
  std::vector<Timing::Duration> samples_;
};

inline double load_of(const ProfileOptions& options) {
  return options.rate.value_or(static_cast<double>(options.concurrency));
}

/// Weighs whether a run's calls show on which side of 99% its load is. The nearer a load is to
/// that edge, the more calls it takes.
class Evidence {
 public:
  explicit Evidence(const ProfileOptions& options)
      : limit_(options.max_first_token.value_or(Timing::Duration())) {}
  Evidence(const ProfileOptions& options, const ProfileReport& run) : Evidence(options) {
    for (const ProfileRecord& record : run.records) add(record);
  }

  void add(const ProfileRecord& record) {
    ++calls_;
    if (!record.is_good) ++misses_;
    answering_ += record.timing.latency - record.timing.first_token.value_or(record.timing.latency);
  }

  /// How long a load must last for a queue to show. At 5% over capacity, the wait reaches the limit
  /// after 20 times the limit.
  Seconds time_for_a_queue() const {
    return std::max(20 * limit_, 5 * answering_ / std::max(calls_, 1.0));
  }

  /// Misses come in bursts, and a run that has seen none yet looks better than it is. So a load
  /// needs a wider margin to pass than to miss.
  bool is_clear_after(Seconds elapsed) const {
    const double excess = misses_ - calls_ / 100;
    return excess >= 8 || (excess <= -15 && elapsed >= time_for_a_queue());
  }

 private:
  Seconds limit_;
  double calls_ = 0;
  double misses_ = 0;
  Seconds answering_{};  ///< The sum of the times after the first token.
};

/// Says whether a run may start another call. After it has said no, it never says yes.
class CallBudget {
 public:
  CallBudget(const ProfileOptions& options, Clock::time_point start)
      : calls_(options.requests),
        start_(start),
        least_(options.duration),
        most_(std::max(options.duration, options.max_duration)),
        evidence_(options) {}

  bool allows(std::size_t started, Clock::time_point now) const {
    if (!least_) return started < calls_;
    return started == 0 || (has_time(now) && early_failures_ < trial_calls);
  }
  void count(const ProfileRecord& record, Clock::time_point now) {
    // Calls that fail at once would otherwise hammer the server, and fill memory, to the end.
    if (record.index < trial_calls && record.timing.end.error) ++early_failures_;
    if (least_ && has_time(now)) evidence_.add(record);
  }

 private:
  static constexpr std::size_t trial_calls = 100;

  bool has_time(Clock::time_point now) const {
    return now < after(start_, evidence_.is_clear_after(now - start_) ? *least_ : *most_);
  }

  std::size_t calls_;
  Clock::time_point start_;
  std::optional<std::chrono::milliseconds> least_, most_;
  Evidence evidence_;
  std::size_t early_failures_ = 0;
};

/// Whether a call counts towards goodput.
inline bool is_good(const Timing& timing, const ProfileOptions& options) {
  const auto within = [](Timing::Duration time, const std::optional<Timing::Duration>& limit) {
    return !limit || time <= *limit;
  };
  return !timing.end.error &&
         within(timing.first_token.value_or(timing.latency), options.max_first_token) &&
         within(timing.time_per_output_token().value_or(Timing::Duration()),
                options.max_time_per_output_token);
}

}  // namespace cochat::profiling
