#include <cochat/circuit_breaker.hpp>
#include <mutex>

#include "policy/health.hpp"
#include "policy/wrapper.hpp"

namespace cochat {
namespace policy {
namespace {

class Guarded final : public Wrapper {
 public:
  Guarded(std::shared_ptr<Backend> inner, CircuitBreakerConfig breaker)
      : Wrapper(std::move(inner)),
        health_(breaker.failure_threshold, breaker.cooldown),
        on_change_(std::move(breaker.on_change)) {}

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    Pass pass(*this);
    try {
      COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk,
                          inner().stream(std::move(request), std::move(options))) {
        if (chunk.has_output()) pass.note_output();
        co_yield std::move(chunk);
      }
    } catch (...) {
      pass.note_failure(Error::from(std::current_exception()));
      throw;
    }
    pass.note_success();
  }

  boost::asio::awaitable<ChatCompletion> complete(ChatRequest request,
                                                  CallOptions options) override {
    return guard(&Backend::complete, std::move(request), std::move(options));
  }

  boost::asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override {
    if (request.texts.empty()) return inner().embed(std::move(request), std::move(options));
    return guard(&Backend::embed, std::move(request), std::move(options));
  }

 private:
  template <class Result, class Request>
  boost::asio::awaitable<Result> guard(boost::asio::awaitable<Result> (Backend::*call)(Request,
                                                                                       CallOptions),
                                       Request request, CallOptions options) {
    Pass pass(*this);
    try {
      Result result = co_await (inner().*call)(std::move(request), std::move(options));
      pass.note_success();
      co_return result;
    } catch (...) {
      pass.note_failure(Error::from(std::current_exception()));
      throw;
    }
  }

  /// One call's way through the circuit.
  class Pass {
   public:
    explicit Pass(Guarded& guard) : guard_(&guard) {
      guard.update([this](Health& health) {
        const Clock::time_point now = Clock::now();
        if (const std::optional<Error> refusal = health.open_circuit(now)) throw Error(*refusal);
        ticket_ = health.admit({}, now);
      });
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() {
      guard_->update([this](Health& health) { health.leave(ticket_); });
    }

    void note_output() {
      if (std::exchange(has_output_, true)) return;
      guard_->update([this](Health& health) { health.note_output(ticket_); });
    }
    void note_success() {
      guard_->update([this](Health& health) { health.note_success(ticket_); });
    }
    void note_failure(const Error& error) {
      guard_->update([&](Health& health) { health.note_failure(ticket_, error, Clock::now()); });
    }

   private:
    Guarded* guard_;
    Health::Ticket ticket_;
    bool has_output_ = false;
  };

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

  std::mutex mutex_;
  Health health_;
  std::function<void(CircuitState)> on_change_;
};

}  // namespace
}  // namespace policy

Client with_circuit_breaker(Client inner, CircuitBreakerConfig breaker) {
  return detail::ClientAccess::wrap<policy::Guarded>(std::move(inner), std::move(breaker));
}

}  // namespace cochat
