#pragma once

#include <cochat/answer.hpp>
#include <cochat/request.hpp>
#include <cochat/server.hpp>
#include <string>

#include "server/memory_budget.hpp"

namespace cochat::server {

/// What the body of a chat request asks of the backend, and of the response.
struct ChatCall {
  ChatRequest request;
  AnswerOptions answer;
};

/// Leaves `memory` at what the call will hold until it ends. Throws a refusal.
ChatCall read_chat_call(std::string body, const ServerConfig& config, Reservation& memory);

}  // namespace cochat::server
