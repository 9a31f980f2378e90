#pragma once

#include <cochat/cost.hpp>

namespace cochat {

/// `price` with each rate times `multiple`.
inline Price scaled_price(Price price, double multiple) {
  const auto scale = [multiple](TokenRates& rates) {
    rates.input *= multiple;
    rates.output *= multiple;
    for (std::optional<double>* rate :
         {&rates.cached_input, &rates.cache_write, &rates.long_cache_write, &rates.reasoning,
          &rates.audio_input, &rates.audio_output}) {
      if (*rate) **rate *= multiple;
    }
  };
  scale(price.rates);
  for (auto& [size, rates] : price.long_context) scale(rates);
  return price;
}

}  // namespace cochat
