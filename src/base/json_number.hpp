#pragma once

#include <boost/json/value.hpp>
#include <cstdint>

namespace cochat::inline base {

constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

/// A number of JSON. It has no constructor, so an array of them costs nothing.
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
