#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::messages {

/// Anthropic's Messages.
std::unique_ptr<const Dialect> make_dialect();

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

}  // namespace cochat::wire::messages
