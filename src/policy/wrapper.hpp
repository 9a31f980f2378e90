#pragma once

#include <cochat/backend.hpp>
#include <exception>
#include <utility>
#include <vector>

#include "base/namespaces.hpp"
#include "policy/client_access.hpp"
#include "policy/deadlines.hpp"

namespace cochat::policy {

/// These two stand around a guard's wait. It is no server's time, but counts toward the total
/// timeout, of which `deadlines` began before it.
inline void begin_local_wait(const CallOptions& options) {
  if (options.upstream_clock) options.upstream_clock->stop();
}
/// Without `has_waited`, the timeout stays whole. One that a slow machine's moment had shortened
/// would be the request's fault, and never count against a server that hangs.
inline void end_local_wait(CallOptions& options, const Deadlines& deadlines, bool has_waited) {
  const Clock::time_point now = Clock::now();
  if (options.upstream_clock) options.upstream_clock->restart(now);
  if (has_waited && deadlines.nearest() != end_of_time)
    options.timeouts.total = deadlines.time_left(now) + std::chrono::milliseconds(1);
}

/// A backend that guards the chat and embedding calls of another, and passes the rest on.
///
/// Each call lives as long as a `Guard`, which is made from the `Guard::Shared` of all calls and
/// may refuse by throwing. It is told to `see()` what arrives, and then to `finish()` or to
/// `fail()`, which may throw another error. One that `may_wait` is asked to `wait()` first.
template <class Guard>
class Wrapper final : public Backend {
 public:
  template <class Config>
  Wrapper(std::shared_ptr<Backend> inner, Config config)
      : inner_(std::move(inner)), shared_(std::move(config)) {}

  async_generator<ChatChunk> stream(ChatRequest request, CallOptions options) override {
    Guard guard(shared_, request, options);
    if constexpr (Guard::may_wait) co_await guard.wait(options);
    try {
      COCHAT_FOR_CO_AWAIT(ChatChunk&& chunk,
                          inner_->stream(std::move(request), std::move(options))) {
        guard.see(chunk);
        co_yield std::move(chunk);
      }
    } catch (...) {
      guard.fail(Error::from(std::current_exception()));
      throw;
    }
    guard.finish();
  }

  asio::awaitable<ChatCompletion> complete(ChatRequest request, CallOptions options) override {
    return whole(&Backend::complete, std::move(request), std::move(options));
  }

  asio::awaitable<Embeddings> embed(EmbedRequest request, CallOptions options) override {
    if (request.texts.empty()) return inner_->embed(std::move(request), std::move(options));
    return whole(&Backend::embed, std::move(request), std::move(options));
  }

  asio::awaitable<std::vector<ModelInfo>> list_models(CallOptions options) override {
    return inner_->list_models(std::move(options));
  }

  asio::awaitable<std::int64_t> count_tokens(ChatRequest request, CallOptions options) override {
    return inner_->count_tokens(std::move(request), std::move(options));
  }

  asio::awaitable<void> warm_up(std::size_t calls) override { return inner_->warm_up(calls); }

 private:
  template <class Result, class Request>
  using Function = asio::awaitable<Result> (Backend::*)(Request, CallOptions);

  template <class Result, class Request>
  asio::awaitable<Result> whole(Function<Result, Request> function, Request request,
                                CallOptions options) {
    Guard guard(shared_, request, options);
    if constexpr (Guard::may_wait) co_await guard.wait(options);
    try {
      Result result = co_await ((*inner_).*function)(std::move(request), std::move(options));
      guard.see(result);
      guard.finish();
      co_return result;
    } catch (...) {
      guard.fail(Error::from(std::current_exception()));
      throw;
    }
  }

  std::shared_ptr<Backend> inner_;
  typename Guard::Shared shared_;
};

}  // namespace cochat::policy
