#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "platform/random.hpp"

namespace cochat::inline base {

inline constexpr std::size_t made_up_digits = 24;
/// What the id of a tool call starts with if cochat made it up. Stored recordings depend on it.
inline constexpr std::string_view made_up_call_prefix = "call_cochat_";

/// `prefix` and random hexadecimal digits.
inline std::string made_up_id(std::string_view prefix) {
  std::string id(prefix);
  for (std::uint64_t bits = 0, i = 0; i < made_up_digits; ++i, bits >>= 4) {
    if (i % 16 == 0) bits = platform::random_bits();
    id += "0123456789abcdef"[bits % 16];
  }
  return id;
}

}  // namespace cochat::inline base
