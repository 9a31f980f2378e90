#pragma once

#include <cochat/router.hpp>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "policy/health.hpp"

namespace cochat::policy {

/// What the calls of a router know together: which routes serve a model, and how busy and how
/// healthy each is. It has no clock and no I/O. Thread-safe.
class Balancer {
  struct Target;

 public:
  struct Route {
    std::size_t upstream;  ///< Its place in `RouterConfig::upstreams`.
    std::string model;
    std::string embedding_model;
    int tier;
    std::int64_t context;
    /// From the names alone, so that every process gives a key the same route.
    std::uint64_t seed;
    Target* target;
  };

  /// What the choice of a route depends on, besides the model.
  struct Caller {
    std::string affinity;
    std::string model;  ///< The one that the request names.
    bool has_own_account = false;
    /// If false, the call is never a circuit's trial, and how it ends changes no route's health.
    bool proves_health = true;
  };

  /// Why a call should keep away from a route.
  struct Refusal {
    Error error;   ///< It has a `retry_after`, and nothing of another call's error.
    bool is_firm;  ///< If not, the call may still use the route as its last resort.
  };

  /// One call in flight on a route. If it is told of no end, it was cancelled.
  class Lease {
   public:
    Lease(Lease&& other) noexcept;
    Lease& operator=(Lease&&) = delete;
    ~Lease();

    const Route& route() const noexcept { return *route_; }
    void note_output();
    void note_success();
    /// `has_counted` says whether the call has counted as a failure of this route, and is updated.
    void note_failure(const Error& error, bool& has_counted, Clock::time_point now);

   private:
    friend Balancer;
    Lease(Balancer& balancer, const Route& route, std::optional<Health::Ticket> ticket)
        : balancer_(&balancer), route_(&route), ticket_(ticket) {}

    Balancer* balancer_;  // Null after a move.
    const Route* route_;
    std::optional<Health::Ticket> ticket_;  // None if the call proves nothing.
  };

  /// Throws an `Error` that names a bad setting.
  explicit Balancer(const RouterConfig& config);

  /// Throws an `Error` of kind `not_found` if there are none.
  const std::vector<Route>& routes_of(const std::string& model) const;
  bool serves_any_model() const { return routes_.contains("*"); }

  /// Begins a call on the best of `candidates` that has no refusal. Failing that, with
  /// `is_last_resort`, it takes the best whose refusal is not firm.
  std::optional<Lease> take(std::span<const Route* const> candidates, const Caller& caller,
                            bool is_last_resort, Clock::time_point now);
  std::optional<Refusal> refusal(const Route& route, const Caller& caller,
                                 Clock::time_point now) const;
  bool is_ready(Clock::time_point now) const;

 private:
  /// One model at one upstream: providers limit, and lose, each model by itself.
  struct Target {
    /// The caller as `health` knows it.
    Health::Caller view_of(const Caller& caller) const;

    Health health;
    bool is_for_any_model;
    std::uint64_t last_turn = 0;
  };

  bool is_firm(Health::Standing standing) const noexcept {
    return fails_fast_ && standing == Health::Standing::out;
  }

  void add_model(const std::string& name, const std::vector<RouterConfig::Route>& routes,
                 const RouterConfig& config);

  std::map<std::string, std::vector<Route>> routes_;
  bool fails_fast_;
  mutable std::mutex mutex_;
  std::map<std::pair<std::size_t, std::string>, Target> targets_;
  std::vector<std::uint64_t> in_flight_;
  std::uint64_t turns_ = 0;
};

}  // namespace cochat::policy
