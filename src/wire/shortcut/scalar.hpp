#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace cochat::wire {

/// A stretch of an event's JSON that may be different in the next event.
struct Scalar {
  enum class Type : unsigned char {
    string,  ///< What is between the quotes.
    count,   ///< Up to 14 digits.
    number,
    counts,  ///< What is between the brackets of an array of counts.
    space,   ///< The spaces before the last brace, with which Anthropic pads its events.
  };

  Type type;
  std::size_t begin;
  std::size_t end;
  bool
      is_keyword;  ///< A decoder may compare it with names that it knows, and take any other alike.

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

/// The scalars of `text`, which must be a valid JSON object.
std::vector<Scalar> find_scalars(std::string_view text);

/// What was read in the place of a scalar. It has no constructor, so an array of them costs
/// nothing.
struct ScalarValue {
  std::string_view spelling() const noexcept { return {spelt, spelt_size}; }
  /// That of a string, with its escapes undone.
  std::string_view text() const noexcept { return {data, size}; }

  Scalar::Type type;  ///< A number that is whole ends as a `count`, whatever its size or sign.
  const char* spelt;
  std::size_t spelt_size;
  const char* data;
  std::size_t size;
  std::int64_t integer;
  double real;
};

inline const char* end_of(std::string_view text) noexcept { return text.data() + text.size(); }

/// Reads the scalar that starts at `at`, and returns its end, or null unless it is strictly valid
/// as far as it goes. A string with escapes is written at `scratch`, which needs room up to `end`,
/// and moves on by no more than the string's size.
const char* read_scalar(Scalar::Type type, const char* at, const char* end, char*& scratch,
                        ScalarValue& value);

}  // namespace cochat::wire
