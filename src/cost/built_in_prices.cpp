#include <array>
#include <cochat/cost.hpp>
#include <ranges>
#include <span>

#include "cost/scaled_price.hpp"

namespace cochat {
namespace {

/// A row of the generated table. Those of one model are in the order of their days and sizes.
struct PriceRow {
  struct Tier {
    std::string_view name;
    double multiple;
  };
  using Rate = std::optional<double>;

  TokenRates rates() const {
    TokenRates all(input, output, cached_input);
    all.cache_write = cache_write;
    all.long_cache_write = long_cache_write;
    all.audio_input = audio_input;
    all.audio_output = audio_output;
    return all;
  }

  std::string_view names;  ///< With spaces between them.
  int since;               ///< As in 20261231.
  int above;               ///< The size of a prompt, or 0 for the usual rates.
  double input;
  Rate cached_input;
  Rate cache_write;
  Rate long_cache_write;
  double output;
  Rate audio_input;
  Rate audio_output;
  std::array<Tier, 4> tiers = {};
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the rows.
constexpr PriceRow price_rows[] = {
#include "cost/prices/table.inc"
};

}  // namespace

PriceTable PriceTable::built_in() {
  PriceTable table;
  for (std::span<const PriceRow> rest = price_rows; !rest.empty();) {
    const PriceRow& row = rest.front();
    Price price(row.rates());
    price.since =
        std::chrono::year(row.since / 10000) / (row.since / 100 % 100) / (row.since % 100);
    for (rest = rest.subspan(1); !rest.empty() && rest.front().above > 0; rest = rest.subspan(1)) {
      price.long_context[rest.front().above] = rest.front().rates();
    }
    for (const auto word : std::views::split(row.names, ' ')) {
      const std::string name(word.begin(), word.end());
      table.set(name, price);
      for (const auto& [tier, multiple] : row.tiers) {
        if (!tier.empty()) table.set_tier(name, std::string(tier), scaled_price(price, multiple));
      }
    }
  }
  return table;
}

}  // namespace cochat
