#pragma once

#include <cochat/chunk.hpp>
#include <string>
#include <vector>

#include "base/json_node.hpp"

namespace cochat::wire {

/// The tokens in an array of log probabilities, and none for anything else.
std::vector<TokenLogprob> decode_token_logprobs(const JsonNode* list);

/// Appends one token with its alternatives, as both of OpenAI's dialects have it.
void append_logprob(std::string& out, const TokenLogprob& token);

}  // namespace cochat::wire
