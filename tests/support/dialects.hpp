#pragma once

#include <cochat/json.hpp>

#include "support/decoding.hpp"

namespace cochat::test {

inline const wire::Dialect& dialect_named(std::string_view name) {
  return *wire::dialect_named(name);
}

inline Delivery in_dialect(std::string_view name, const wire::Expectation& expected = {}) {
  Delivery delivery;
  delivery.make_decoder = [dialect = &dialect_named(name), expected](const Limits& limits) {
    return dialect->make_decoder(limits, expected);
  };
  return delivery;
}

/// The body that `request` is sent as.
inline boost::json::value sent_in(std::string_view name, ChatRequest request,
                                  const wire::RequestStyle& style = {}) {
  return parse_json(
      dialect_named(name).encode(std::move(request), style, wire::Operation::stream).body);
}

}  // namespace cochat::test
