#pragma once

#include <boost/json/value.hpp>
#include <cochat/usage.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cochat {

/// US dollars for a million tokens of each kind.
struct TokenRates {
  TokenRates() = default;
  TokenRates(double input, double output, std::optional<double> cached_input = std::nullopt)
      : input(input), output(output), cached_input(cached_input) {}

  double input = 0;                    ///< The prompt.
  double output = 0;                   ///< The answer.
  std::optional<double> cached_input;  ///< Unset: as `input`.
  std::optional<double> reasoning;     ///< Unset: as `output`.
  std::optional<double> audio_input;   ///< Unset: as `input`.
  std::optional<double> audio_output;  ///< Unset: as `output`.

  bool operator==(const TokenRates&) const = default;
};

/// What one model costs.
struct Price {
  Price() = default;
  /// A price that does not depend on the length of the prompt.
  Price(TokenRates rates) : rates(rates) {}

  /// The rates of an ordinary call.
  TokenRates rates;
  /// The rates of a whole call whose prompt has more than so many tokens.
  std::map<std::int64_t, TokenRates> long_context;

  bool operator==(const Price&) const = default;
};

/// Prices by model name. Several threads may read one table at once.
class PriceTable {
 public:
  /// A table with no prices.
  PriceTable() = default;
  /// The standard prices of OpenAI's main chat models. docs/cost.md gives their date and source.
  static PriceTable built_in();

  /// Adds or replaces the price of `model`.
  void set(std::string model, Price price);
  /// Adds or replaces prices from JSON in the format of LiteLLM's
  /// `model_prices_and_context_window.json`, and returns how many. Entries that are not the token
  /// prices of a chat model are skipped. Throws an `Error` of kind `invalid_request` if all are.
  std::size_t add_litellm(const boost::json::value& json);

  /// The price of `model`, or null. A name that has none is tried again without a date at its end
  /// ("-2025-08-07", "-20250807" or "@20250807") and without "openai/" at its start.
  const Price* find(std::string_view model) const;
  /// What one call cost, in US dollars: `usage.cost` if the provider reported it, and otherwise
  /// the tokens at the price of `model`. Unset if the price, or the input or output, is unknown.
  std::optional<double> cost(std::string_view model, const Usage& usage) const;

 private:
  std::map<std::string, Price, std::less<>> prices_;
};

}  // namespace cochat
