#include <charconv>
#include <cochat/cost.hpp>
#include <cochat/error.hpp>
#include <map>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "cost/scaled_price.hpp"

namespace cochat {
namespace litellm {
namespace {

constexpr std::string_view input_key = "input_cost_per_token";
constexpr std::string_view output_key = "output_cost_per_token";

std::optional<double> rate(const json::object& entry, std::string_view key, std::string_view tier) {
  const double per_token = number_of(member(entry, std::string(key).append(tier))).value_or(-1);
  return per_token >= 0 && per_token < 1e6 ? std::optional(per_token * 1e6) : std::nullopt;
}

/// `rates`, changed by the members whose names end in `tier`.
TokenRates read_rates(const json::object& entry, std::string_view tier, TokenRates rates) {
  const auto read = [&](std::string_view key, auto& into) {
    if (const std::optional<double> found = rate(entry, key, tier)) into = double{*found};
  };
  read(input_key, rates.input);
  read(output_key, rates.output);
  read("input_cost_per_token_cache_hit", rates.cached_input);
  read("cache_read_input_token_cost", rates.cached_input);
  read("cache_creation_input_token_cost", rates.cache_write);
  read("cache_creation_input_token_cost_above_1hr", rates.long_cache_write);
  read("cache_creation_input_token_cost_above_12hr", rates.long_cache_write);
  read("output_cost_per_reasoning_token", rates.reasoning);
  read("input_cost_per_audio_token", rates.audio_input);
  read("output_cost_per_audio_token", rates.audio_output);
  return rates;
}

/// The 200000 in "_above_200k_tokens".
std::optional<std::int64_t> threshold(std::string_view tier) {
  constexpr std::string_view start = "_above_";
  if (!tier.starts_with(start)) return std::nullopt;
  int thousands = 0;
  const char* end = tier.data() + tier.size();
  const auto [rest, error] = std::from_chars(tier.data() + start.size(), end, thousands);
  if (error != std::errc() || std::string_view(rest, end) != "k_tokens") return std::nullopt;
  return std::int64_t{thousands} * 1000;
}

bool is_chat_price(const json::object& entry) {
  // The file's "sample_spec" has prices of zero, and a sentence for its mode.
  const json::value* mode = entry.if_contains("mode");
  return (mode == nullptr || *mode == "chat" || *mode == "completion" || *mode == "responses") &&
         rate(entry, input_key, "") && rate(entry, output_key, "");
}

/// The price in the members whose names end in `service`, such as "_flex", over the standard one.
Price read_price(const json::object& entry, std::string_view service) {
  Price price(read_rates(entry, service, read_rates(entry, "", TokenRates())));
  for (const json::key_value_pair& member : entry) {
    const std::string_view key = member.key();
    if (!key.starts_with(input_key) || !key.ends_with(service)) continue;
    const std::string_view tier = key.substr(input_key.size());
    if (const auto tokens = threshold(tier.substr(0, tier.size() - service.size()))) {
      price.long_context[*tokens] = read_rates(entry, tier, price.rates);
    }
  }
  return price;
}

/// By the names that answers give them.
std::map<std::string, Price> read_tiers(const json::object& entry) {
  std::map<std::string, Price> tiers;
  for (const json::key_value_pair& each : entry) {
    const std::string_view key = each.key();
    const std::string_view service = key.substr(std::min(key.size(), input_key.size()));
    if (key.starts_with(input_key) && service.rfind('_') == 0 && rate(entry, input_key, service))
      tiers[std::string(service.substr(1))] = read_price(entry, service);
  }
  // Anthropic's fast mode is a multiple, and OpenAI's is a new name for its priority tier.
  if (const auto multiple = number_of(member(member(entry, "provider_specific_entry"), "fast"));
      multiple > 0)
    tiers.emplace("fast", scaled_price(read_price(entry, ""), *multiple));
  if (tiers.contains("priority")) tiers.emplace("fast", tiers.at("priority"));
  return tiers;
}

}  // namespace
}  // namespace litellm

std::size_t PriceTable::add_litellm(const json::value& json) {
  std::size_t count = 0;
  if (json.is_object()) {
    for (const auto& [model, entry] : json.get_object()) {
      if (!entry.is_object() || !litellm::is_chat_price(entry.get_object())) continue;
      set(std::string(model), litellm::read_price(entry.get_object(), ""));
      for (auto& [tier, price] : litellm::read_tiers(entry.get_object())) {
        set_tier(std::string(model), tier, std::move(price));
      }
      ++count;
    }
  }
  if (count == 0) {
    throw request_error(
        "found no prices: expected an object of model names, each with the numbers "
        "input_cost_per_token and output_cost_per_token");
  }
  return count;
}

}  // namespace cochat
