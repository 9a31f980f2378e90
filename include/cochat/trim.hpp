#pragma once

#include <cochat/request.hpp>
#include <cstdint>
#include <functional>

namespace cochat {

/// Drops as few of the oldest messages as it can until `chat` takes at most `tokens`, and returns
/// whether it then does. Earlier turns go first, each from a user's message up to the next. Then
/// the answers since the user's last message go, each with the results of its calls. System and
/// developer messages always stay, and so do that last message and the newest answer after it.
///
/// `estimate_tokens` must not grow when messages are dropped. If it is unset, the estimate is
/// that of `Backend::count_tokens()`, plus the request's token limit.
bool trim_chat(ChatRequest& chat, std::int64_t tokens,
               const std::function<std::int64_t(const ChatRequest&)>& estimate_tokens = nullptr);

}  // namespace cochat
