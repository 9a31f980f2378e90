#pragma once

#include <cochat/request.hpp>
#include <cstdint>
#include <functional>

namespace cochat {

/// Drops as few of the oldest messages as it can until `chat` takes at most `tokens`, and returns
/// whether it then does. An answer goes together with the results of its calls. System and
/// developer messages always stay, and so do the user's last message, the newest answer after it,
/// and the message that began the task of the oldest round that stays. A chat that has a summary
/// is measured as it is sent, and keeps that summary.
///
/// `estimate_tokens` must not grow when messages are dropped. If it is unset, the estimate is
/// that of `Backend::count_tokens()`, plus the request's token limit.
bool trim_chat(ChatRequest& chat, std::int64_t tokens,
               const std::function<std::int64_t(const ChatRequest&)>& estimate_tokens = nullptr);

}  // namespace cochat
