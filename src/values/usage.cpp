#include <algorithm>
#include <cochat/usage.hpp>

#include "values/usage_report.hpp"

namespace cochat {

using values::usage_counts;

std::optional<std::int64_t> Usage::output_tokens() const noexcept {
  if (!total_tokens || !prompt_tokens || *total_tokens < *prompt_tokens) return completion_tokens;
  return std::max(completion_tokens.value_or(0), *total_tokens - *prompt_tokens);
}

void values::take_figures(Usage& known, const Usage& later) {
  for (const auto count : usage_counts) {
    if (later.*count) known.*count = later.*count;
  }
  if (later.completion_tokens) known.is_estimated = later.is_estimated;
  if (later.cost) known.cost = later.cost;
  if (later.upstream_cost) known.upstream_cost = later.upstream_cost;
  if (!later.service_tier.empty()) known.service_tier = later.service_tier;
}

void Usage::update(const Usage& later) {
  values::take_figures(*this, later);
  for (const auto& [name, value] : later.extra) extra[name] = value;
}

Usage& Usage::operator+=(const Usage& other) {
  for (const auto count : usage_counts) {
    if (other.*count) this->*count = (this->*count).value_or(0) + *(other.*count);
  }
  is_estimated = is_estimated || other.is_estimated;
  if (other.cost) cost = cost.value_or(0) + *other.cost;
  if (other.upstream_cost) upstream_cost = upstream_cost.value_or(0) + *other.upstream_cost;
  return *this;
}

}  // namespace cochat
