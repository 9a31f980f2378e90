#include "cli/common/flags.hpp"

#include <cmath>
#include <cstdint>

#include "cli/common/input.hpp"

namespace cochat::cli {

CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& count, int least,
                       const std::string& help) {
  const auto store = [&count, name, least](std::int64_t number) {
    if (number < least)
      throw CLI::ValidationError(name, "must be at least " + std::to_string(least));
    count = number;
  };
  return command.add_option_function<std::int64_t>(name, store, help)->type_name("N");
}

CLI::Option* add_rate(CLI::App& command, const std::string& name, std::optional<double>& rate,
                      const std::string& help) {
  const auto store = [&rate, name](double number) {
    if (!std::isfinite(number) || number <= 0) throw CLI::ValidationError(name, "must be above 0");
    rate = number;
  };
  return command.add_option_function<double>(name, store, help)->type_name("N");
}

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
