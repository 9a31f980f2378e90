#pragma once

#include <cochat/json.hpp>
#include <string>

#include "support/script_server.hpp"

namespace cochat::test {

inline std::string prompt_of(const Exchange& exchange) {
  return request_from_json(parse_json(exchange.request.body)).messages.back().content;
}

/// Answers with the prompt, which must need no escapes, as a whole completion.
inline void echo_whole(Exchange& exchange) {
  exchange.respond(200,
                   R"({"model":"m","usage":{"prompt_tokens":1000,"completion_tokens":500},)"
                   R"("choices":[{"finish_reason":"stop","message":{"content":")" +
                       prompt_of(exchange) + R"("}}]})",
                   {{"x-request-id", "req-" + prompt_of(exchange)}});
}

/// Answers with any prompt. A token limit cuts it off after three bytes for each token.
inline void echo_within_limit(Exchange& exchange) {
  const std::string prompt = prompt_of(exchange);
  const ChatRequest request = request_from_json(parse_json(exchange.request.body));
  const std::size_t room = request.max_tokens ? 3 * *request.max_tokens : prompt.size();
  ChatCompletion answer;
  answer.choices.emplace_back().message.content = prompt.substr(0, room);
  answer.choices[0].finish_reason =
      prompt.size() > room ? FinishReason::length : FinishReason::stop;
  exchange.respond(200, to_json(answer));
}

}  // namespace cochat::test
