#include <cochat/cost.hpp>
#include <string>

namespace cochat {

Spending::Spending(const std::optional<Usage>& usage, std::optional<double> dollars)
    : known_dollars(dollars), has_unpriced(!dollars) {
  if (usage) this->usage += *usage;
}

Spending& Spending::operator+=(const Spending& other) {
  usage += other.usage;
  if (other.known_dollars) known_dollars = known_dollars.value_or(0) + *other.known_dollars;
  has_unpriced = has_unpriced || other.has_unpriced;
  return *this;
}

std::string to_string(const Spending& spent) {
  const Usage& usage = spent.usage;
  if (!usage.prompt_tokens && !usage.output_tokens()) return "no usage reported";
  const std::string counts = (usage.is_estimated ? "an estimated " : "") +
                             std::to_string(usage.prompt_tokens.value_or(0)) + " tokens in, " +
                             std::to_string(usage.output_tokens().value_or(0)) + " out, ";
  if (!spent.known_dollars) return counts + "cost unknown";
  return counts + (spent.has_unpriced ? "at least $" : "$") + std::to_string(*spent.known_dollars);
}

}  // namespace cochat
