#pragma once

#include <chrono>
#include <cochat/router.hpp>
#include <optional>
#include <string>
#include <vector>

#include "policy/attempts.hpp"
#include "policy/balancer.hpp"

namespace cochat::policy {

/// `error` with `routes` in its details, and listed at the end of its message.
Error with_routes(const Error& error, std::vector<RouteFailure> routes);

/// What routing has to know of a call, besides its options.
struct CallTraits {
  std::string model;
  bool may_hedge = false;
  bool is_embedding = false;
  bool proves_health = true;  ///< False for what a server can do while its models are down.
};

/// Decides the way of one call through a router until it has output: which route is tried next and
/// when, and with what error the call gives up. It has no clock and no I/O.
///
/// An attempt goes to one route. A round tries each route that can be used, at most two at once.
class RoutePlan {
 public:
  /// What to do now: tell observers of `retry`, and then start `attempt`. Either may be unset.
  struct Step {
    std::optional<RetryInfo> retry;
    std::optional<Balancer::Lease> attempt;
  };

  /// Throws an `Error` if no route may take this call.
  RoutePlan(Balancer& balancer, const RouterConfig& config, const CallTraits& call,
            const CallOptions& options);

  /// Whether the call has one attempt whatever happens, which therefore does its own retries.
  bool is_passthrough() const noexcept { return is_passthrough_; }

  /// Throws the call's `Error` if no attempt is running and none will follow. `time_left` and
  /// `jitter` are those of `Attempts::plan_retry()`.
  Step next(Clock::time_point now, std::chrono::milliseconds time_left, double jitter);
  /// When `next()` may have more to do, unless an attempt fails before.
  Clock::time_point due() const noexcept { return due_; }

  /// The route whose attempt gave the error that `next()` threw. Null if it came from no attempt.
  const Balancer::Route* blamed() const noexcept { return blamed_; }

  /// Whether an attempt that has failed had been sent.
  bool was_sent() const noexcept { return was_sent_; }

  /// Ends an attempt that gave no output.
  void fail(Balancer::Lease attempt, const Error& error, Clock::time_point now);
  /// Tells the health of the attempt's route, and no more.
  void note_failure(Balancer::Lease& attempt, const Error& error, Clock::time_point now);
  /// `error` with how each route has failed so far added to it.
  Error with_history(const Error& error) const;

 private:
  struct Candidate {
    const Balancer::Route* route;
    std::optional<Error> failure;  // Its latest, or why it was passed over.
    bool was_tried = false;
    bool has_counted = false;
    bool is_in_round = true;
    bool is_too_small = false;
    Clock::time_point not_before = Clock::time_point::min();
  };

  Candidate& candidate_of(const Balancer::Lease& attempt);
  std::string name_of(const Balancer::Route& route) const;
  const std::string& embedding_model_of(const Balancer::Route& route) const;
  void add_next_embedding_model();
  bool will_retry_a_good_route(Clock::time_point now) const;
  std::optional<Balancer::Lease> begin_attempt(bool is_last_resort, Clock::time_point now);
  bool rule_out_as_small(const Candidate& failed);
  bool end_round(bool is_last_resort, Clock::time_point now);
  const Candidate& most_hopeful(Clock::time_point now) const;
  Error summary(const Candidate& best, Clock::time_point now) const;

  Balancer* balancer_;
  const RouterConfig* config_;
  Balancer::Caller caller_;
  std::chrono::milliseconds hedge_after_;
  Attempts rounds_;
  std::vector<Candidate> candidates_;
  std::vector<const Balancer::Route*> other_embedding_models_;
  bool is_passthrough_ = false;
  bool was_sent_ = false;
  int running_ = 0;
  int retries_ = 0;
  Clock::time_point due_ = Clock::time_point::min();
  std::optional<Error> untold_;   // A failure that the next attempt is the retry of.
  std::optional<Error> mistake_;  // One that no other route would mend.
  const Balancer::Route* blamed_ = nullptr;
};

}  // namespace cochat::policy
