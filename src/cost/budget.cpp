#include <cmath>
#include <cochat/budget.hpp>
#include <mutex>
#include <sstream>

#include "async/wait_queue.hpp"
#include "base/errors.hpp"
#include "policy/wrapper.hpp"
#include "values/embed_batches.hpp"
#include "values/token_estimate.hpp"
#include "values/usage_report.hpp"

namespace cochat {

/// The account of a `Budget`. An amount is in dollars or in tokens.
class detail::BudgetState {
 public:
  BudgetState(double limit, bool is_in_dollars, std::shared_ptr<const PriceTable> prices)
      : limit_(limit), is_in_dollars_(is_in_dollars), prices_(std::move(prices)) {
    if (!(limit >= 0 && std::isfinite(limit))) throw request_error("a budget must be 0 or more");
  }

  /// Sets the amount of `estimate` aside and returns it, or throws. While calls in flight may take
  /// all that is left, it waits for them, since most take far less.
  asio::awaitable<double> reserve(const std::string& model, const Usage& estimate,
                                  Clock::time_point deadline, bool& has_waited) {
    const Spending expected = price(model, model, estimate);
    if (is_in_dollars_ && expected.has_unpriced) {
      throw Error(ErrorKind::budget, "a budget in dollars needs the price of the model \"" + model +
                                         "\", which its price table lacks");
    }
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    std::unique_lock lock(mutex_);
    while (used_ < limit_ && is_full() && Clock::now() < deadline) {
      {
        async::WaitQueue<std::monostate>::Waiter waiter(waiting_, lock, executor);
        co_await waiter.wait(deadline);
      }
      has_waited = true;
      lock.lock();
    }
    if (used_ >= limit_) {
      throw Error(ErrorKind::budget,
                  "the budget of " + text_of(limit_) + " is spent: calls took " + text_of(used_));
    }
    if (is_full()) {
      throw Error(ErrorKind::budget, "calls in flight hold all that is left of the budget, " +
                                         text_of(limit_ - used_) + ", and did not end in time");
    }
    ++in_flight_;
    reserved_ += amount_of(expected);
    co_return amount_of(expected);
  }

  /// Lets the first waiting call look again, if that is of use. Each does this for the next.
  void call_next() {
    const std::lock_guard lock(mutex_);
    if (!waiting_.empty() && (used_ >= limit_ || !is_full())) waiting_.call_next({});
  }

  /// Ends a call, which was free if it has no usage.
  void settle(double reserved, const std::string& asked, const std::string& answered,
              const std::optional<Usage>& usage) {
    const Spending spent = usage ? price(asked, answered, *usage) : Spending();
    const std::lock_guard lock(mutex_);
    reserved_ = --in_flight_ == 0 ? 0 : reserved_ - reserved;
    used_ += std::max(amount_of(spent), 0.0);
    spent_ += spent;
  }

  Spending spent() const {
    const std::lock_guard lock(mutex_);
    return spent_;
  }

 private:
  bool is_full() const { return used_ + reserved_ >= limit_; }

  /// A call that was let in is never free. If its own price is unknown, it pays the plain one of
  /// the model that was asked for.
  Spending price(const std::string& asked, const std::string& answered, const Usage& usage) const {
    std::optional<double> dollars = prices_->cost(answered, usage);
    if (!dollars) dollars = prices_->cost(asked, usage);
    const Usage plain(usage.prompt_tokens.value_or(0), usage.output_tokens().value_or(0));
    return {usage, dollars ? dollars : prices_->cost(asked, plain)};
  }

  double amount_of(const Spending& spent) const {
    if (is_in_dollars_) return spent.known_dollars.value_or(0);
    return static_cast<double>(spent.usage.prompt_tokens.value_or(0)) +
           static_cast<double>(spent.usage.output_tokens().value_or(0));
  }

  std::string text_of(double amount) const {
    if (!is_in_dollars_) return std::to_string(std::llround(amount)) + " tokens";
    std::ostringstream text;
    text << '$' << amount;
    return text.str();
  }

  const double limit_;
  const bool is_in_dollars_;
  const std::shared_ptr<const PriceTable> prices_;
  mutable std::mutex mutex_;
  Spending spent_;
  double used_ = 0;
  double reserved_ = 0;
  std::size_t in_flight_ = 0;
  async::WaitQueue<std::monostate> waiting_;
};

namespace {

/// One call's claim on a budget.
class BudgetGuard {
 public:
  struct Shared {
    std::shared_ptr<detail::BudgetState> budget;
    std::string client_model;
  };
  static constexpr bool may_wait = true;

  template <class Request>
  BudgetGuard(const Shared& shared, const Request& request, const CallOptions&)
      : budget_(shared.budget.get()),
        asked_(request.model.empty() ? shared.client_model : request.model),
        expected_(expected_of(request)),
        estimate_(*expected_.prompt_tokens) {}
  BudgetGuard(const BudgetGuard&) = delete;
  BudgetGuard& operator=(const BudgetGuard&) = delete;

  ~BudgetGuard() {
    const bool is_reported = is_finished_ && reported_ && reported_->prompt_tokens &&
                             (is_embedding_ || reported_->output_tokens());
    if (!is_reported && !is_free_) reported_ = estimate_.complete(reported_);
    if (reserved_) budget_->settle(*reserved_, asked_, answered_, reported_);
    budget_->call_next();
  }

  /// A stream that its consumer holds never ends, so the wait has a limit of its own.
  asio::awaitable<void> wait(CallOptions& options) {
    constexpr std::chrono::minutes longest(10);
    const policy::Deadlines deadlines(options.timeouts, Timeouts(), Clock::now());
    const Clock::time_point deadline = std::min(deadlines.nearest(), Clock::now() + longest);
    policy::begin_local_wait(options);
    bool has_waited = false;
    reserved_ = co_await budget_->reserve(asked_, expected_, deadline, has_waited);
    policy::end_local_wait(options, deadlines, has_waited);
    budget_->call_next();
  }

  void see(const ChatChunk& chunk) {
    has_output_ = has_output_ || chunk.has_output();
    if (answered_.empty()) answered_ = chunk.model();
    estimate_.see(chunk);
    values::take_report(reported_, chunk.usage());
  }
  void see(const ChatCompletion& answer) {
    for (const ChatChunk& chunk : answer.to_chunks()) see(chunk);
  }
  void see(const Embeddings& result) {
    is_embedding_ = true;
    answered_ = result.model;
    reported_ = result.usage;
  }
  void finish() noexcept { is_finished_ = true; }

  void fail(const Error& error) noexcept {
    is_free_ = !has_output_ && !(error.was_sent() && values::may_hide_output(error.kind()));
  }

 private:
  static Usage expected_of(const ChatRequest& request) {
    constexpr std::int64_t usual_output = 4096;
    const std::int64_t limit = request.max_tokens ? values::token_limit_of(request) : usual_output;
    return {values::estimate_input_tokens(request), limit * std::max(request.n.value_or(1), 1)};
  }
  static Usage expected_of(const EmbedRequest& request) {
    return {values::tokens_in(values::text_bytes(request)), 0};
  }

  detail::BudgetState* budget_;
  std::string asked_;
  std::string answered_;
  Usage expected_;
  values::UsageEstimate estimate_;
  std::optional<double> reserved_;
  std::optional<Usage> reported_;
  bool has_output_ = false;
  bool is_embedding_ = false;
  bool is_finished_ = false;
  bool is_free_ = false;
};

/// Made once, since a service may have a budget for each tenant.
std::shared_ptr<const PriceTable> shared_built_in_prices() {
  static const auto prices = std::make_shared<const PriceTable>(PriceTable::built_in());
  return prices;
}

}  // namespace

Budget Budget::dollars(double limit, PriceTable prices) {
  return Budget(std::make_shared<detail::BudgetState>(
      limit, true, std::make_shared<const PriceTable>(std::move(prices))));
}

Budget Budget::dollars(double limit) {
  return Budget(std::make_shared<detail::BudgetState>(limit, true, shared_built_in_prices()));
}

Budget Budget::tokens(std::int64_t limit) {
  return Budget(std::make_shared<detail::BudgetState>(static_cast<double>(limit), false,
                                                      shared_built_in_prices()));
}

Spending Budget::spent() const { return state_->spent(); }

Client with_budget(Client inner, Budget budget) {
  BudgetGuard::Shared shared{std::move(budget.state_), detail::ClientAccess::model_of(inner)};
  return detail::ClientAccess::wrap<policy::Wrapper<BudgetGuard>>(std::move(inner),
                                                                  std::move(shared));
}

}  // namespace cochat
