#pragma once

#include <algorithm>
#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>

namespace cochat::policy {

inline constexpr std::size_t bytes_per_token = 3;

constexpr std::int64_t tokens_in(std::size_t bytes) noexcept {
  return static_cast<std::int64_t>((bytes + bytes_per_token - 1) / bytes_per_token);
}

inline int token_limit_of(const ChatRequest& request) {
  return std::max(request.max_tokens.value_or(0), 0);
}

/// The input tokens of `request`, erring high: a caller that is told too few shortens its history
/// too late.
std::int64_t estimate_input_tokens(const ChatRequest& request);

/// The input, and the longest answer that `request` allows.
inline std::int64_t estimate_tokens(const ChatRequest& request) {
  return estimate_input_tokens(request) + token_limit_of(request);
}

}  // namespace cochat::policy
