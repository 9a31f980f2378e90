#pragma once

#include <boost/json/value.hpp>
#include <cstdint>

#include "base/text.hpp"

namespace cochat::inline base {

/// Returns the end of the digits from `at` on, and gives their value modulo 2 to the 64.
inline const char* read_digits(const char* at, const char* end, std::uint64_t& value) noexcept {
  std::uint64_t sum = 0;
  for (; at != end && is_digit(*at); ++at) sum = sum * 10 + (*at - '0');
  value = sum;
  return at;
}

struct JsonNumber {
  /// The first of `int64`, `uint64` and `double_` that holds it. A fraction or an exponent makes it
  /// a `double_`, which is the nearest one.
  boost::json::kind kind;
  union {
    std::int64_t integer;
    std::uint64_t large;
    double real;
  };
};

/// Reads the number that starts at `at`, and moves that past it. If there is none, it returns false
/// with `at` on the first byte that does not fit.
bool read_json_number(const char*& at, const char* end, JsonNumber& number);

}  // namespace cochat::inline base
