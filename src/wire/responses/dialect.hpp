#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::responses {

/// OpenAI's Responses, with nothing stored on the server.
std::unique_ptr<const Dialect> make_dialect();

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

}  // namespace cochat::wire::responses
