#include "base/json_number.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string_view>

#include "base/namespaces.hpp"

namespace cochat::inline base {
namespace {

/// Moves `at` past one digit or more.
bool take_digits(const char*& at, const char* end, std::uint64_t& value) noexcept {
  const char* const start = at;
  at = read_digits(start, end, value);
  return at != start;
}

bool take_byte(const char*& at, const char* end, char wanted) noexcept {
  if (at == end || *at != wanted) return false;
  ++at;
  return true;
}

bool take_fraction_and_exponent(const char*& at, const char* end) noexcept {
  std::uint64_t ignored = 0;
  if (take_byte(at, end, '.') && !take_digits(at, end, ignored)) return false;
  if (!take_byte(at, end, 'e') && !take_byte(at, end, 'E')) return true;
  if (!take_byte(at, end, '+')) take_byte(at, end, '-');
  return take_digits(at, end, ignored);
}

/// Infinity or zero, for a number that is out of range. `from_chars()` does not say which.
double limit_of(std::string_view text) noexcept {
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  const auto point = static_cast<double>(std::min(digits.find('.'), digits.size()));
  double exponent = 0;
  for (const char c : text.substr(digits.size())) {
    if (is_digit(c)) exponent = exponent * 10 + (c - '0');
  }
  if (text.find('-', digits.size()) != text.npos) exponent = -exponent;
  const bool is_large = point + exponent > static_cast<double>(digits.find_first_of("123456789"));
  const double size = is_large ? std::numeric_limits<double>::infinity() : 0;
  return text.starts_with('-') ? -size : size;
}

[[gnu::noinline]] void read_real(const char* start, const char* end, JsonNumber& number) {
  number.kind = json::kind::double_;
  if (std::from_chars(start, end, number.real).ec != std::errc())
    number.real = limit_of({start, end});
}

[[gnu::noinline]] void read_long_integer(const char* start, const char* end, JsonNumber& number) {
  if (std::from_chars(start, end, number.integer).ec == std::errc()) return;
  number.kind = json::kind::uint64;
  if (std::from_chars(start, end, number.large).ec != std::errc()) read_real(start, end, number);
}

}  // namespace

[[gnu::flatten]] bool read_json_number(const char*& at, const char* end, JsonNumber& number) {
  const char* const start = at;
  const bool is_negative = take_byte(at, end, '-');
  std::uint64_t whole = 0;
  if (!take_byte(at, end, '0') && !take_digits(at, end, whole)) return false;
  number.kind = json::kind::int64;
  if (at != end && (*at == '.' || *at == 'e' || *at == 'E')) {
    if (!take_fraction_and_exponent(at, end)) return false;
    read_real(start, at, number);
  } else if (at - start > std::numeric_limits<std::int64_t>::digits10) {
    read_long_integer(start, at, number);
  } else {
    number.integer = static_cast<std::int64_t>(is_negative ? -whole : whole);
  }
  return true;
}

}  // namespace cochat::inline base
