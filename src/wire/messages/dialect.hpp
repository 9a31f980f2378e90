#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::messages {

/// Anthropic's Messages.
extern const Dialect dialect;
extern const Dialect vertex_dialect;

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style, Operation operation);
std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

}  // namespace cochat::wire::messages
