#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::chat {

/// OpenAI's chat completions, as every provider speaks it.
extern const Dialect dialect;

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style, Operation operation);
std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits, const Expectation& expected);

/// What `request_from_json()` does. With `is_served`, `body` is a caller's.
ChatRequest decode_request(json::value body, bool is_served);

/// The members of `to_json(request)`.
json::object request_members(const ChatRequest& request);

}  // namespace cochat::wire::chat
