#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::responses {

/// OpenAI's Responses, with nothing stored on the server.
extern const Dialect dialect;

EncodedRequest encode_request(ChatRequest request, const RequestStyle& style, Operation operation);
std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

}  // namespace cochat::wire::responses
