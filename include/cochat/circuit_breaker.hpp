#pragma once

#include <chrono>
#include <cochat/client.hpp>
#include <functional>

namespace cochat {

/// The states of a circuit breaker.
enum class CircuitState {
  closed,     ///< Calls go through.
  open,       ///< Calls fail at once.
  half_open,  ///< One call is trying the server; the others fail at once.
};

/// When to stop calling a failing server, and when to try it again.
struct CircuitBreakerConfig {
  CircuitBreakerConfig() = default;

  /// This many failures in a row open the circuit.
  int failure_threshold = 5;
  /// How long it stays open before one call may try.
  std::chrono::milliseconds cooldown = std::chrono::seconds(30);
  /// Is called at each change of state, on the executor of the call that caused it. It must not
  /// throw.
  std::function<void(CircuitState)> on_change;
};

/// Makes a client that passes calls to `inner`, but fails them at once while the server seems to be
/// down. An error counts as a failure if its `fault()` is `upstream` or `uncertain`, and a lost
/// connection counts once for all its calls. A refused call throws an `Error` of kind `connection`,
/// with the `provider_code` "circuit_open" and a `retry_after`.
Client with_circuit_breaker(Client inner, CircuitBreakerConfig breaker = CircuitBreakerConfig());

}  // namespace cochat
