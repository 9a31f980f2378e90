#include <cochat/circuit_breaker.hpp>
#include <mutex>

#include "policy/health.hpp"
#include "policy/wrapper.hpp"

namespace cochat {
namespace policy {
namespace {

class Circuit {
 public:
  explicit Circuit(CircuitBreakerConfig breaker)
      : health_(breaker.failure_threshold, breaker.cooldown),
        on_change_(std::move(breaker.on_change)) {}

  /// Runs `change` under the lock, and reports a new state outside it.
  template <class Change>
  void update(Change change) {
    std::unique_lock lock(mutex_);
    const CircuitState before = health_.state();
    change(health_);
    const CircuitState state = health_.state();
    lock.unlock();
    if (state != before && on_change_) on_change_(state);
  }

 private:
  std::mutex mutex_;
  Health health_;
  std::function<void(CircuitState)> on_change_;
};

/// One call's way through the circuit.
class CircuitGuard {
 public:
  using Shared = Circuit;
  static constexpr bool may_wait = false;

  template <class Request>
  CircuitGuard(Circuit& circuit, const Request&, const CallOptions&) : circuit_(&circuit) {
    circuit.update([this](Health& health) {
      const Clock::time_point now = Clock::now();
      if (const std::optional<Error> refusal = health.open_circuit(now)) throw Error(*refusal);
      ticket_ = health.admit({}, now);
    });
  }
  CircuitGuard(const CircuitGuard&) = delete;
  CircuitGuard& operator=(const CircuitGuard&) = delete;
  ~CircuitGuard() {
    circuit_->update([this](Health& health) { health.leave(ticket_); });
  }

  void see(const ChatChunk& chunk) {
    if (has_output_ || !chunk.has_output()) return;
    has_output_ = true;
    circuit_->update([this](Health& health) { health.note_output(ticket_); });
  }
  template <class Whole>
  void see(const Whole&) {}

  void finish() {
    circuit_->update([this](Health& health) { health.note_success(ticket_); });
  }
  void fail(const Error& error) {
    circuit_->update([&](Health& health) { health.note_failure(ticket_, error, Clock::now()); });
  }

 private:
  Circuit* circuit_;
  Health::Ticket ticket_;
  bool has_output_ = false;
};

}  // namespace
}  // namespace policy

Client with_circuit_breaker(Client inner, CircuitBreakerConfig breaker) {
  return detail::ClientAccess::wrap<policy::Wrapper<policy::CircuitGuard>>(std::move(inner),
                                                                           std::move(breaker));
}

}  // namespace cochat
