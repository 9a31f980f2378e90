#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cochat::platform {

// The build with libc++ sets that macro, so that its tests run what MSVC would compile.
#if defined(__GNUC__) && !defined(COCHAT_NO_GNU_EXTENSIONS)

using SixteenBytes [[gnu::vector_size(16)]] = signed char;
using TwoWords [[gnu::vector_size(16)]] = std::uint64_t;

[[gnu::always_inline]] inline void prefetch(const void* address) noexcept {
  __builtin_prefetch(address);
}

#else

/// What GCC's vectors do. A comparison sets all bits of a byte, or none.
struct SixteenBytes {
  template <class Operation>
  constexpr SixteenBytes with(Operation operation) const noexcept {
    SixteenBytes result{};
    for (std::size_t i = 0; i < bytes.size(); ++i)
      result.bytes[i] = static_cast<signed char>(operation(bytes[i], i));
    return result;
  }
  constexpr SixteenBytes operator^(const SixteenBytes& other) const noexcept {
    return with([&](int byte, std::size_t i) { return byte ^ other.bytes[i]; });
  }
  constexpr SixteenBytes operator^(int other) const noexcept {
    return with([&](int byte, std::size_t) { return byte ^ other; });
  }
  constexpr SixteenBytes operator>(int other) const noexcept {
    return with([&](int byte, std::size_t) { return byte > other ? -1 : 0; });
  }
  constexpr SixteenBytes operator==(int other) const noexcept {
    return with([&](int byte, std::size_t) { return byte == other ? -1 : 0; });
  }

  std::array<signed char, 16> bytes;
};
using TwoWords = std::array<std::uint64_t, 2>;

inline void prefetch(const void*) noexcept {}

#endif

}  // namespace cochat::platform
