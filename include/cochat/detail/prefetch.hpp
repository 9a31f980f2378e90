#pragma once

#include <cstddef>

namespace cochat::detail {

/// Starts to load these bytes into the cache. With thousands of slow streams, all of a stream's
/// state has left the cache before its next chunk; loaded ahead, its misses overlap.
inline void prefetch([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t size) noexcept {
#ifdef __GNUC__
  constexpr std::size_t line_size = 64;
  const auto* bytes = static_cast<const char*>(start);
  for (std::size_t at = 0; at < size; at += line_size) __builtin_prefetch(bytes + at);
  if (size > 0) __builtin_prefetch(bytes + size - 1);
#endif
}

}  // namespace cochat::detail
