#pragma once

#include <cstddef>
#include <cstdint>

namespace cochat::detail {

/// Starts to load these bytes into the cache. With thousands of slow streams, all of a stream's
/// state has left the cache before its next chunk; loaded ahead, its misses overlap.
inline void prefetch([[maybe_unused]] const void* start,
                     [[maybe_unused]] std::size_t size) noexcept {
#ifdef __GNUC__
  constexpr std::size_t line_size = 64;
  // A prefetch never faults, so any address will do; integers keep the arithmetic defined.
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::size_t at = 0; at < size + first % line_size; at += line_size) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + at));  // NOLINT(*-no-int-to-ptr)
  }
#endif
}

}  // namespace cochat::detail
