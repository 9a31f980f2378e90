#pragma once

#include <cochat/client.hpp>
#include <cochat/cost.hpp>
#include <cstdint>
#include <memory>
#include <utility>

namespace cochat {

namespace detail {
class BudgetState;
}

/// A limit on what calls may spend together. Copies are the same budget, and any threads may use
/// them at once.
class Budget {
 public:
  /// A limit in US dollars, by `prices`. It refuses a call to a model that has no price there.
  /// Throws an `Error` of kind `invalid_request` if `limit` is negative or not finite.
  static Budget dollars(double limit, PriceTable prices);
  /// The same with `PriceTable::built_in()`.
  static Budget dollars(double limit);
  /// A limit on input and output tokens together. Throws as `dollars()` does.
  static Budget tokens(std::int64_t limit);

  /// What the calls that have ended were charged. A call whose usage was not reported counts by an
  /// estimate.
  Spending spent() const;

 private:
  friend Client with_budget(Client inner, Budget budget);
  explicit Budget(std::shared_ptr<detail::BudgetState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::BudgetState> state_;
};

/// Makes a client that charges the chat and embedding calls of `inner` to `budget`. Once that is
/// spent, a new call throws an `Error` of kind `budget` and is not sent. A call that has started is
/// never stopped, so the last one may pass the limit.
///
/// A call in flight counts as its estimated input and its token limit, or 4,096 tokens of output if
/// it has none. While such calls may take all that is left, a new one waits for them. It throws if
/// they do not end within its total timeout, or within ten minutes.
Client with_budget(Client inner, Budget budget);

}  // namespace cochat
