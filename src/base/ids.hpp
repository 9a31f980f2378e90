#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>

namespace cochat::inline base {

inline constexpr std::size_t made_up_digits = 24;
/// What the id of a tool call starts with if cochat made it up. Stored recordings depend on it.
inline constexpr std::string_view made_up_call_prefix = "call_cochat_";

/// `prefix` and random hexadecimal digits.
inline std::string made_up_id(std::string_view prefix) {
  thread_local std::random_device entropy;  // To open one is slow in a virtual machine.
  std::string id(prefix);
  for (unsigned bits = 0, i = 0; i < made_up_digits; ++i, bits >>= 4) {
    if (i % 8 == 0) bits = entropy();
    id += "0123456789abcdef"[bits % 16];
  }
  return id;
}

}  // namespace cochat::inline base
