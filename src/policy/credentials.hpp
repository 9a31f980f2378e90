#pragma once

#include <algorithm>
#include <cochat/options.hpp>
#include <cstdint>

#include "base/hash.hpp"
#include "base/headers.hpp"

// What a call brings of its own, in place of the client's account or beside it.

namespace cochat::policy {

inline bool has_own_key(const CallOptions& options) {
  return options.api_key ||
         std::ranges::any_of(options.headers, is_key_header, &Headers::value_type::first);
}

/// Tells apart the accounts that calls are made on. It is 0 for the client's own.
inline std::uint64_t account_of(const CallOptions& options) {
  std::uint64_t hash = options.api_key ? stable_hash(*options.api_key) : 0;
  for (const auto& [name, value] : options.headers) {
    if (is_account_header(name)) hash = stable_hash(value, stable_hash(name, hash));
  }
  return hash;
}

}  // namespace cochat::policy
