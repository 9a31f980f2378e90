#include <algorithm>
#include <cochat/cost.hpp>
#include <utility>
#include <vector>

#include "base/json_access.hpp"

namespace cochat {
namespace {

std::string_view without_date(std::string_view model) {
  const auto fits = [](char wanted, char found) {
    return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
  };
  for (const std::string_view date : {"-2000-00-00", "-20000000", "@20000000"}) {
    const std::size_t start = model.size() - std::min(model.size(), date.size());
    if (std::ranges::equal(date, model.substr(start), fits)) return model.substr(0, start);
  }
  return model;
}

/// Charges for a count of tokens, of which some kinds have rates of their own.
class Bill {
 public:
  explicit Bill(std::int64_t tokens) : left_(tokens) {}

  Bill& of_which(std::optional<std::int64_t> tokens, std::optional<double> rate) {
    if (!tokens || !rate) return *this;
    const std::int64_t charged = std::max<std::int64_t>(0, std::min(*tokens, left_));
    left_ -= charged;
    sum_ += static_cast<double>(charged) * *rate;
    return *this;
  }
  double rest_at(double rate) { return of_which(left_, rate).sum_; }

 private:
  std::int64_t left_;
  double sum_ = 0;
};

/// What the tokens of one request cost, if that is known. `price` may be null.
std::optional<double> charge(const Price* price, const Usage& usage) {
  const std::optional<std::int64_t> output = usage.output_tokens();
  if (price == nullptr || !usage.prompt_tokens || !output) return std::nullopt;
  TokenRates rates = price->rates;
  for (const auto& [threshold, higher] : price->long_context) {
    if (*usage.prompt_tokens > threshold) rates = higher;
  }
  const std::int64_t long_writes = usage.long_cache_write_tokens.value_or(0);
  if (long_writes > 0 && rates.cache_write && !rates.long_cache_write) return std::nullopt;
  const std::int64_t short_writes =
      usage.cache_write_tokens.value_or(0) - (rates.long_cache_write ? long_writes : 0);
  const double for_input = Bill(*usage.prompt_tokens)
                               .of_which(usage.cached_tokens, rates.cached_input)
                               .of_which(long_writes, rates.long_cache_write)
                               .of_which(short_writes, rates.cache_write)
                               .of_which(usage.prompt_audio_tokens, rates.audio_input)
                               .rest_at(rates.input);
  const double for_output = Bill(*output)
                                .of_which(usage.reasoning_tokens, rates.reasoning)
                                .of_which(usage.completion_audio_tokens, rates.audio_output)
                                .rest_at(rates.output);
  return (for_input + for_output) / 1e6;
}

/// One of Anthropic's `iterations`.
Usage usage_of_step(const json::value& step) {
  const auto count = [](const json::value* value) {
    return std::clamp<std::int64_t>(integer_of(value).value_or(0), 0, std::int64_t{1} << 48);
  };
  const std::int64_t read = count(member(&step, "cache_read_input_tokens"));
  const std::int64_t written = count(member(&step, "cache_creation_input_tokens"));
  Usage usage(count(member(&step, "input_tokens")) + read + written,
              count(member(&step, "output_tokens")));
  usage.cached_tokens = read;
  usage.cache_write_tokens = written;
  usage.long_cache_write_tokens =
      count(member(member(&step, "cache_creation"), "ephemeral_1h_input_tokens"));
  return usage;
}

}  // namespace

void PriceTable::set(std::string model, Price price) {
  Periods& periods = prices_[model];
  periods.erase(periods.lower_bound(price.since), periods.end());
  periods.try_emplace(price.since);
  set_tier(std::move(model), "", std::move(price));
}

void PriceTable::set_tier(std::string model, std::string tier, Price price) {
  if (const std::size_t slash = model.find('/'); slash != std::string::npos) {
    std::string& full_name = full_names_.try_emplace(model.substr(slash + 1), model).first->second;
    if (full_name != model) full_name.clear();
  }
  Periods& periods = prices_[std::move(model)];
  const auto [first, is_new] = periods.try_emplace(price.since);
  if (is_new && first != periods.begin()) first->second = std::prev(first)->second;
  for (auto period = first; period != periods.end(); ++period)
    period->second.insert_or_assign(tier, price);
}

const PriceTable::Periods* PriceTable::find_periods(std::string_view model) const {
  const std::size_t slash = model.rfind('/');
  const bool names_maker =
      slash != model.npos &&
      is_one_of(model.substr(0, slash), {"openai", "anthropic", "google", "models"});
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    names.push_back(name);
    names.emplace_back(without_date(name));
  };
  if (!provider_.empty()) add((provider_ + '/').append(model));
  add(std::string(model));
  if (names_maker) add(std::string(model.substr(slash + 1)));
  for (const std::string_view name : {model, without_date(model)}) {
    const auto full = full_names_.find(name);
    if (provider_.empty() && full != full_names_.end() && !full->second.empty()) add(full->second);
  }
  for (const std::string& name : names) {
    if (const auto found = prices_.find(name); found != prices_.end()) return &found->second;
  }
  return nullptr;
}

const Price* PriceTable::find(std::string_view model, std::string_view tier, Time time) const {
  const Periods* periods = find_periods(model);
  if (periods == nullptr) return nullptr;
  const auto later = periods->upper_bound(std::chrono::floor<std::chrono::days>(time));
  if (later == periods->begin()) return nullptr;
  const Tiers& tiers = std::prev(later)->second;
  auto found = tiers.find(tier);
  if (found == tiers.end() &&
      is_one_of_in_any_case(tier, {"default", "standard", "auto", "on_demand"}))
    found = tiers.find("");
  return found != tiers.end() ? &found->second : nullptr;
}

const Price* PriceTable::find(std::string_view model, Time time) const {
  return find(model, "", time);
}

std::optional<double> PriceTable::cost(std::string_view model, const Usage& usage,
                                       Time time) const {
  if (usage.cost) return *usage.cost + usage.upstream_cost.value_or(0);
  const std::span<const json::value> steps = items_of(member(usage.extra, "iterations"));
  const auto type_of = [](const json::value& step) { return text_of(member(&step, "type")); };
  const auto model_of = [&](const json::value& step) {
    const std::string_view own = text_of(member(&step, "model"));
    return own.empty() ? model : own;
  };
  // The totals cover the steps of the model that answered, but for compaction.
  const json::value* fallback = nullptr;
  for (const json::value& step : steps) {
    if (type_of(step) == "fallback_message") fallback = &step;
  }
  std::optional<double> sum = charge(
      find(fallback != nullptr ? model_of(*fallback) : model, usage.service_tier, time), usage);
  for (const json::value& step : steps) {
    const Usage used = usage_of_step(step);
    const bool is_attempt = is_one_of(type_of(step), {"message", "fallback_message"});
    const bool is_in_totals = fallback == nullptr || (type_of(step) == "fallback_message" &&
                                                      model_of(step) == model_of(*fallback));
    // Most attempts that are declined before any output are free.
    if (!sum || (is_attempt && (is_in_totals || used.completion_tokens == 0))) continue;
    const std::optional<double> more = charge(
        find(model_of(step), type_of(step) == "advisor_message" ? "" : usage.service_tier, time),
        used);
    sum = more ? std::optional(*sum + *more) : std::nullopt;
  }
  return sum;
}

}  // namespace cochat
