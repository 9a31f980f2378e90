#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/usage.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace cochat {

/// US dollars for a million tokens of each kind.
struct TokenRates {
  TokenRates() = default;
  /// Makes rates from the usual three figures.
  TokenRates(double input, double output, std::optional<double> cached_input = std::nullopt)
      : input(input), output(output), cached_input(cached_input) {}

  double input = 0;                    ///< The prompt.
  double output = 0;                   ///< The answer.
  std::optional<double> cached_input;  ///< Cached input. It defaults to `input`.
  std::optional<double> cache_write;   ///< Input put in a cache. It defaults to `input`.
  /// Input put in a cache for hours. If only `cache_write` is set, the cost of that is unknown.
  std::optional<double> long_cache_write;
  std::optional<double> reasoning;     ///< Reasoning. It defaults to `output`.
  std::optional<double> audio_input;   ///< Sound in the prompt. It defaults to `input`.
  std::optional<double> audio_output;  ///< Sound in the answer. It defaults to `output`.

  bool operator==(const TokenRates&) const = default;
};

/// What one model costs.
struct Price {
  Price() = default;
  /// A price that does not depend on the length of the prompt.
  Price(TokenRates rates) : rates(rates) {}

  /// The rates of an ordinary call.
  TokenRates rates;
  /// Rates for long prompts. If a prompt has more tokens than a key, that key's rates apply to the
  /// whole call.
  std::map<std::int64_t, TokenRates> long_context;

  /// The day, in UTC, from which it holds. By default it always has.
  std::chrono::sys_days since{};

  bool operator==(const Price&) const = default;
};

/// Prices by model name. Several threads may read one table at once.
class PriceTable {
 public:
  /// When a call was made.
  using Time = std::chrono::system_clock::time_point;

  /// A table with no prices.
  PriceTable() = default;
  /// The prices of OpenAI's, Anthropic's and Google's models. docs/production.md gives their date
  /// and source.
  static PriceTable built_in();

  /// Adds or replaces the price of `model`, from `price.since` on.
  void set(std::string model, Price price);
  /// Does that for a service tier, such as "flex". A later `set()` of the model removes it.
  void set_tier(std::string model, std::string tier, Price price);
  /// Says whose models these are, in LiteLLM's words, such as "groq". See `find()`.
  void set_provider(std::string provider) { provider_ = std::move(provider); }
  /// Adds or replaces prices from JSON in the format of LiteLLM's
  /// `model_prices_and_context_window.json`, and returns how many. Entries that are not the token
  /// prices of a chat model are skipped. Throws an `Error` of kind `invalid_request` if all are.
  std::size_t add_litellm(const boost::json::value& json);

  /// The price of `model` at a time, or null. A name that has none is tried again without a date at
  /// its end ("-2025-08-07", "-20250807" or "@20250807") and without "openai/", "anthropic/",
  /// "google/" or "models/" at its start. A name also finds an entry "provider/name". That of the
  /// provider given to `set_provider()` is tried first of all. Another provider's is tried last,
  /// and only if no other lists the name.
  const Price* find(std::string_view model, Time time = std::chrono::system_clock::now()) const;
  /// What one call cost, in US dollars. It comes from `usage.cost` and `upstream_cost` if the
  /// provider reported them. Otherwise the tokens are charged at the price that `model` had at
  /// `time`, in the usage's service tier, and so are the steps that Anthropic lists beside them. It
  /// is unset if any of those prices, or the input or output, is unknown. If the usage
  /// `is_estimated`, so is the cost.
  std::optional<double> cost(std::string_view model, const Usage& usage,
                             Time time = std::chrono::system_clock::now()) const;

 private:
  using Tiers = std::map<std::string, Price, std::less<>>;  // The standard one has no name.
  using Periods = std::map<std::chrono::sys_days, Tiers>;   // By their first days.

  const Periods* find_periods(std::string_view model) const;
  const Price* find(std::string_view model, std::string_view tier, Time time) const;

  std::map<std::string, Periods, std::less<>> prices_;
  std::map<std::string, std::string, std::less<>>
      full_names_;  // Empty if several providers list it.
  std::string provider_;
};

/// The tokens and dollars of some calls.
struct Spending {
  /// That of no call.
  Spending() = default;
  /// That of one call, with its usage and cost if they are known.
  Spending(const std::optional<Usage>& usage, std::optional<double> dollars);

  /// What the calls cost, in US dollars. It is unset unless that is known for all of them.
  std::optional<double> dollars() const noexcept {
    return has_unpriced ? std::nullopt : std::optional(known_dollars.value_or(0));
  }
  /// Adds other calls.
  Spending& operator+=(const Spending& other);

  Usage usage;                          ///< The sum of the counts that are known.
  std::optional<double> known_dollars;  ///< The sum of the costs that are known, if any is.
  bool has_unpriced = false;            ///< Whether the cost of any call is unknown.

  bool operator==(const Spending&) const = default;
};

/// Gives a text such as "12 tokens in, 30 out, $0.000063", which says what is estimated or unknown.
std::string to_string(const Spending& spent);

}  // namespace cochat
