#pragma once

#include <cochat/error.hpp>
#include <cstdint>
#include <optional>
#include <string_view>

namespace cochat::backends {

/// A token limit that nearly all servers take.
inline constexpr int usual_limit = 8192;

/// What a server may take in place of a token limit that it has refused.
struct LowerLimit {
  std::int64_t refused;
  int tokens;
  bool holds_for_model;  ///< Or only for this prompt, or this moment.
};

/// Nothing, unless `error` refuses `limit` and a lower one may help. `words` are its own, in lower
/// case.
std::optional<LowerLimit> read_lower_limit(std::string_view words, const Error& error,
                                           std::int64_t limit);

}  // namespace cochat::backends
