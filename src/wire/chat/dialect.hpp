#pragma once

#include <memory>

#include "wire/dialect.hpp"

namespace cochat::wire::chat {

/// OpenAI's chat completions, as every provider speaks it. One serves one server, since it learns
/// the shapes of that server's events.
std::unique_ptr<const Dialect> make_dialect();

std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

}  // namespace cochat::wire::chat
