#pragma once

#include "wire/dialect.hpp"
#include "wire/request/borrowed_json.hpp"

namespace cochat::wire::responses {

/// OpenAI's Responses, with nothing stored on the server.
extern const Dialect dialect;

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style, Operation operation);
std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

/// The body of `members` and the conversation. It points into `messages`.
BorrowedJson with_input(json::object members, std::span<const Message> messages);

}  // namespace cochat::wire::responses
