#pragma once

#include <cochat/chunk.hpp>

namespace cochat {

/// Whether an answer ran out of tokens. Mistral says "model_length", and gateways pass on
/// Anthropic's and Gemini's own names.
inline bool is_token_limit(const FinishReason& reason) {
  const std::string_view name = reason.name();
  return name.ends_with("length") || name == "max_tokens" || name == "MAX_TOKENS";
}

}  // namespace cochat
