#include <cmath>
#include <cochat/rate_limit.hpp>
#include <list>
#include <mutex>

#include "async/wakeup.hpp"
#include "base/errors.hpp"
#include "base/time.hpp"
#include "policy/deadlines.hpp"
#include "policy/token_bucket.hpp"
#include "policy/usage_meter.hpp"
#include "policy/wrapper.hpp"
#include "values/token_estimate.hpp"

namespace cochat {
namespace policy {
namespace {

/// A minute's tokens, or a longer burst's. Otherwise one request with a huge token limit would put
/// everybody in debt for days.
std::int64_t max_estimate_of(const RateLimitConfig& limit) {
  const double minutes = std::max(limit.burst / std::chrono::duration<double>(60), 1.0);
  return std::llround(std::min(limit.tokens_per_minute.value_or(1e18) * minutes, 1e18));
}

/// The two buckets, and the queue of calls that wait for them. Only the first watches the clock.
struct Budget {
  explicit Budget(const RateLimitConfig& limit)
      : requests(limit.requests_per_minute, limit.burst, Clock::now()),
        tokens(limit.tokens_per_minute, limit.burst, Clock::now()),
        max_estimate(max_estimate_of(limit)),
        estimate(limit.estimate_tokens ? limit.estimate_tokens : values::estimate_tokens) {}

  UsageMeter meter_for(const ChatRequest& request) const { return {estimate(request), request}; }
  static UsageMeter meter_for(const EmbedRequest& request) { return UsageMeter(request); }

  void wake_first() {
    if (!queue.empty()) queue.front()->notify();
  }

  std::mutex mutex;
  TokenBucket requests;
  TokenBucket tokens;
  const std::int64_t max_estimate;
  const std::function<std::int64_t(const ChatRequest&)> estimate;
  std::list<std::shared_ptr<async::Wakeup>> queue;
};

Error held_too_long() {
  ErrorDetails details;
  details.timeout = TimeoutKind::total;
  details.fault = Fault::process;
  details.was_sent = false;
  return {ErrorKind::timeout, "the rate limit held the call past its total timeout", details};
}

/// One call's claim on the budget: first its place in the queue, then its charge.
class RateGuard {
 public:
  using Shared = Budget;
  static constexpr bool may_wait = true;

  template <class Request>
  RateGuard(Budget& budget, const Request& request, const CallOptions& options)
      : budget_(&budget),
        meter_(budget.meter_for(request)),
        deadlines_(options.timeouts, Timeouts(), Clock::now()) {
    meter_.cap_estimate(budget.max_estimate);
  }
  RateGuard(const RateGuard&) = delete;
  RateGuard& operator=(const RateGuard&) = delete;

  ~RateGuard() {
    const std::lock_guard lock(budget_->mutex);
    if (turn_) leave_queue();
    if (!is_charged_) return;
    budget_->tokens.take(static_cast<double>(meter_.tokens() - meter_.estimate()), Clock::now());
    if (!meter_.was_sent()) budget_->requests.take(-1, Clock::now());
    budget_->wake_first();
  }

  /// Waits for the budget, and takes the time that it took from the total timeout in `options`.
  asio::awaitable<void> wait(CallOptions& options) {
    const auto wakeup = std::make_shared<async::Wakeup>(co_await asio::this_coro::executor);
    begin_local_wait(options);
    bool has_waited = false;
    while (const std::optional<Clock::time_point> ready = try_take(wakeup)) {
      if (Clock::now() >= deadlines_.nearest()) throw held_too_long();
      co_await wakeup->wait(std::min(*ready, deadlines_.nearest()));
      has_waited = true;
    }
    end_local_wait(options, deadlines_, has_waited);
  }

  void see(const ChatChunk& chunk) { meter_.see(chunk); }
  void see(const ChatCompletion& answer) {
    for (const ChatChunk& chunk : answer.to_chunks()) meter_.see(chunk);
  }
  void see(const Embeddings& result) { meter_.see(result.usage); }
  void finish() noexcept { meter_.finish(); }

  /// A timeout names the whole time, not what the wait had left of it.
  void fail(const Error& error) {
    meter_.fail(error);
    if (error.details().timeout != TimeoutKind::total || Clock::now() < deadlines_.nearest())
      return;
    const Error whole = deadlines_.error(detail::UpstreamClock(Clock::now()));
    throw Error(error.kind(), whole.what(), error.details());
  }

 private:
  /// Takes the charge, or says when to try again.
  std::optional<Clock::time_point> try_take(const std::shared_ptr<async::Wakeup>& wakeup) {
    const std::lock_guard lock(budget_->mutex);
    if (!turn_) turn_ = budget_->queue.insert(budget_->queue.end(), wakeup);
    if (*turn_ != budget_->queue.begin()) return end_of_time;
    const Clock::time_point now = Clock::now();
    const auto tokens = static_cast<double>(meter_.estimate());
    const Clock::time_point ready =
        std::max(budget_->requests.ready_at(1, now), budget_->tokens.ready_at(tokens, now));
    if (ready > now) return ready;
    budget_->requests.take(1, now);
    budget_->tokens.take(tokens, now);
    is_charged_ = true;
    leave_queue();
    return std::nullopt;
  }

  void leave_queue() {
    const bool was_first = *turn_ == budget_->queue.begin();
    budget_->queue.erase(*std::exchange(turn_, std::nullopt));
    if (was_first) budget_->wake_first();
  }

  Budget* budget_;
  UsageMeter meter_;
  Deadlines deadlines_;
  bool is_charged_ = false;
  std::optional<decltype(Budget::queue)::iterator> turn_;
};

}  // namespace
}  // namespace policy

Client with_rate_limit(Client inner, RateLimitConfig limit) {
  for (const std::optional<double>& rate : {limit.requests_per_minute, limit.tokens_per_minute}) {
    if (rate && !(*rate > 0 && std::isfinite(*rate))) {
      throw request_error("a rate limit must be a positive number");
    }
  }
  return detail::ClientAccess::wrap<policy::Wrapper<policy::RateGuard>>(std::move(inner),
                                                                        std::move(limit));
}

}  // namespace cochat
