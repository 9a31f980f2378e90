#include "cli/common/prices_flag.hpp"

#include "cli/common/input.hpp"

namespace cochat::cli {

void PricesFlag::add_to(CLI::App& command) {
  command.add_option("--prices", path, "More prices, in the format of LiteLLM's price file")
      ->type_name("FILE");
  command.add_option("--price-provider", provider, "Whose prices in that file count, such as groq")
      ->type_name("NAME");
}

PriceTable PricesFlag::table() const {
  PriceTable prices = PriceTable::built_in();
  prices.set_provider(provider);
  if (path) {
    const boost::json::value json = read_json_input(*path);
    reading(*path, [&] { return prices.add_litellm(json); });
  }
  return prices;
}

}  // namespace cochat::cli
