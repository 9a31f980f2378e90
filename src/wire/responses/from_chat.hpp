#pragma once

#include "wire/dialect.hpp"

namespace cochat::wire::responses {

/// Encodes a request that was meant for chat completions, so that its `extra` and the style's
/// `extra_body` are in those terms. Throws an `Error` that names anything that would be lost.
EncodedRequest encode_chat_request(ChatRequest request, RequestStyle style, Operation operation);

}  // namespace cochat::wire::responses
