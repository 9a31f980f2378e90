#include <cmath>
#include <cochat/budget.hpp>
#include <mutex>
#include <sstream>

#include "base/errors.hpp"
#include "policy/wrapper.hpp"
#include "values/embed_batches.hpp"
#include "values/token_estimate.hpp"
#include "values/usage_report.hpp"

namespace cochat {

/// The account of a `Budget`. An amount is in dollars if it has prices, or else in tokens.
class detail::BudgetState {
 public:
  BudgetState(double limit, std::optional<PriceTable> prices)
      : limit_(limit), prices_(std::move(prices)) {
    if (!(limit >= 0 && std::isfinite(limit))) throw request_error("a budget must be 0 or more");
  }

  /// Sets the amount of `estimate` aside and returns it, or throws.
  double reserve(const std::string& model, const Usage& estimate) {
    const Spending expected = price(model, model, estimate);
    if (prices_ && expected.has_unpriced) {
      throw Error(ErrorKind::budget, "a budget in dollars needs the price of the model \"" + model +
                                         "\": add it to the budget's prices, or count tokens");
    }
    const std::lock_guard lock(mutex_);
    if (used_ + reserved_ >= limit_) {
      const std::string running =
          used_ < limit_ ? ", and calls in flight may take " + text_of(reserved_) : "";
      throw Error(ErrorKind::budget, "the budget of " + text_of(limit_) + " is spent: calls took " +
                                         text_of(used_) + running);
    }
    ++in_flight_;
    reserved_ += amount_of(expected);
    return amount_of(expected);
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
  /// A call that was let in is never free. If its own price is unknown, it pays the plain one of
  /// the model that was asked for.
  Spending price(const std::string& asked, const std::string& answered, const Usage& usage) const {
    if (!prices_) return {usage, std::nullopt};
    std::optional<double> dollars = prices_->cost(answered, usage);
    if (!dollars) dollars = prices_->cost(asked, usage);
    const Usage plain(usage.prompt_tokens.value_or(0), usage.output_tokens().value_or(0));
    return {usage, dollars ? dollars : prices_->cost(asked, plain)};
  }

  double amount_of(const Spending& spent) const {
    if (prices_) return spent.known_dollars.value_or(0);
    return static_cast<double>(spent.usage.prompt_tokens.value_or(0)) +
           static_cast<double>(spent.usage.output_tokens().value_or(0));
  }

  std::string text_of(double amount) const {
    if (!prices_) return std::to_string(std::llround(amount)) + " tokens";
    std::ostringstream text;
    text << '$' << amount;
    return text.str();
  }

  const double limit_;
  const std::optional<PriceTable> prices_;
  mutable std::mutex mutex_;
  Spending spent_;
  double used_ = 0;
  double reserved_ = 0;
  std::size_t in_flight_ = 0;
};

namespace {

/// One call's claim on a budget.
class BudgetGuard {
 public:
  struct Shared {
    std::shared_ptr<detail::BudgetState> budget;
    std::string client_model;
  };
  static constexpr bool may_wait = false;

  template <class Request>
  BudgetGuard(const Shared& shared, const Request& request, const CallOptions&)
      : BudgetGuard(*shared.budget, request.model.empty() ? shared.client_model : request.model,
                    expected_of(request)) {}
  BudgetGuard(const BudgetGuard&) = delete;
  BudgetGuard& operator=(const BudgetGuard&) = delete;

  ~BudgetGuard() {
    const bool is_reported = is_finished_ && reported_ && reported_->prompt_tokens &&
                             (is_embedding_ || reported_->output_tokens());
    if (!is_reported && !is_free_) reported_ = estimate_.complete(reported_);
    budget_->settle(reserved_, asked_, answered_, reported_);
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
  BudgetGuard(detail::BudgetState& budget, std::string model, const Usage& expected)
      : budget_(&budget),
        asked_(std::move(model)),
        estimate_(*expected.prompt_tokens),
        reserved_(budget.reserve(asked_, expected)) {}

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
  values::UsageEstimate estimate_;
  double reserved_;
  std::optional<Usage> reported_;
  bool has_output_ = false;
  bool is_embedding_ = false;
  bool is_finished_ = false;
  bool is_free_ = false;
};

}  // namespace

Budget Budget::dollars(double limit, PriceTable prices) {
  return Budget(std::make_shared<detail::BudgetState>(limit, std::move(prices)));
}

Budget Budget::tokens(std::int64_t limit) {
  return Budget(std::make_shared<detail::BudgetState>(static_cast<double>(limit), std::nullopt));
}

Spending Budget::spent() const { return state_->spent(); }

Client with_budget(Client inner, Budget budget) {
  BudgetGuard::Shared shared{std::move(budget.state_), detail::ClientAccess::model_of(inner)};
  return detail::ClientAccess::wrap<policy::Wrapper<BudgetGuard>>(std::move(inner),
                                                                  std::move(shared));
}

}  // namespace cochat
