#pragma once

#include <chrono>
#include <cochat/circuit_breaker.hpp>
#include <cochat/error.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace cochat::policy {

/// Whether calls should go to one server: its circuit, and its cooldowns after a 429 or the like.
/// The router and the circuit breaker both go by it. It has no clock and no lock.
class Health {
 public:
  enum class Standing {
    good,
    suspect,  ///< Its circuit is open, but the requests that failed may be to blame.
    out,      ///< It is down, or is cooling down.
  };

  /// What health depends on, of one call.
  struct Caller {
    /// A hash of the model's name, where callers choose that. Otherwise 0.
    std::uint64_t model = 0;
    /// A provider limits each account by itself, so such a call neither causes a cooldown nor keeps
    /// one.
    bool has_own_account = false;
  };

  /// One try of one call. Pass it to `leave()` in the end.
  struct Ticket {
    Caller caller;
    std::uint64_t epoch = 0;   ///< What a call learns says nothing of a later state of the circuit.
    std::uint64_t trial = 0;   ///< Its number, if it is a trial of an open circuit.
    bool has_counted = false;  ///< Whether the call has counted as a failure, in any of its tries.
  };

  Health(int failure_threshold, std::chrono::milliseconds cooldown)
      : failure_threshold_(failure_threshold), open_time_(cooldown) {}

  CircuitState state() const noexcept { return state_; }
  Standing standing(const Caller& caller, Clock::time_point now) const;
  /// Whether it is in service, as far as is known.
  bool is_ready(Clock::time_point now) const;

  /// These say why a call should stay away, with a `retry_after`. They hold nothing of the errors
  /// of other calls.
  std::optional<Error> open_circuit(Clock::time_point now) const;
  std::optional<Error> cooldown(const Caller& caller, Clock::time_point now) const;

  /// Begins a try, whatever the standing. If an open circuit is due for a trial, this is it.
  Ticket admit(const Caller& caller, Clock::time_point now);
  /// The first output closes the circuit, so that a long answer does not hold others up.
  void note_output(Ticket& ticket);
  /// Only a whole answer ends a run of failures.
  void note_success(Ticket& ticket);
  void note_failure(Ticket& ticket, const Error& error, Clock::time_point now);
  /// A trial that has proved nothing makes room for another.
  void leave(const Ticket& ticket) noexcept;

 private:
  struct Cooldown {
    Clock::time_point until;
    ErrorKind cause;
  };

  bool is_open(Clock::time_point now) const noexcept {
    return state_ != CircuitState::closed && now < next_trial_;
  }
  bool is_down() const noexcept { return certain_failures_ >= failure_threshold_; }
  bool is_out(Clock::time_point now) const noexcept;
  bool is_trial(const Ticket& ticket) const noexcept {
    return state_ == CircuitState::half_open && ticket.trial == trials_;
  }
  const Cooldown* find_cooldown(const Caller& caller, Clock::time_point now) const;
  void start_cooldown(const Caller& caller, const Error& error, Clock::time_point now);
  void count(Ticket& ticket, const Error& error);

  int failure_threshold_;
  std::chrono::milliseconds open_time_;
  CircuitState state_ = CircuitState::closed;
  std::uint64_t epoch_ = 0;
  std::uint64_t trials_ = 0;
  Clock::time_point trial_start_;
  Clock::time_point next_trial_;
  std::int64_t failures_ = 0;             // In a row.
  std::int64_t certain_failures_ = 0;     // Those of them that were the server's for certain.
  std::uint64_t failing_model_ = 0;       // Of the latest of those, or 0 if it was never sent.
  std::uint64_t working_model_ = 0;       // Of the latest success.
  std::vector<std::uint64_t> incidents_;  // The latest that have counted.
  std::map<std::uint64_t, Cooldown> cooldowns_;  // By model. That of 0 holds for all.
};

inline constexpr std::string_view open_circuit_code = "circuit_open";

}  // namespace cochat::policy
