#include "wire/chat/dialect.hpp"

#include <cochat/json.hpp>

#include "base/headers.hpp"
#include "wire/chat/request_encoder.hpp"
#include "wire/request/call_ids.hpp"
#include "wire/request/origin.hpp"
#include "wire/turn/carried_turn.hpp"

namespace cochat::wire::chat {
namespace {

constexpr std::string_view chat_path = "/chat/completions";

/// Makes a turn that came in another dialect fit this one.
void adopt_turn(Message& message, const RequestStyle& style) {
  drop_carried_turn(message);
  const auto shorten = [most = style.max_call_id_size](std::string& id) {
    if (id.size() > most) id = substitute_call_id(id, most);
  };
  shorten(message.tool_call_id);
  for (ToolCall& call : message.tool_calls) shorten(call.id);
}

class ChatCompletions final : public Dialect {
 public:
  std::string_view format() const noexcept override { return chat_format; }
  std::string_view path() const noexcept override { return chat_path; }

  void set_key(Headers& headers, std::string_view key) const override { set_bearer(headers, key); }

  EncodedRequest encode_request(ChatRequest request, const RequestStyle& style,
                                bool is_streamed) const override {
    adopt(request, chat_format, style);
    for (Message& message : request.messages) adopt_turn(message, style);
    const Expectation expected{.choices = requested_choices(request, style.extra_body)};
    return {chat::encode_request(std::move(request), style, is_streamed), expected};
  }

  std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits,
                                              const Expectation& expected) const override {
    return chat::make_decoder(limits, expected);
  }
};

}  // namespace

std::unique_ptr<const Dialect> make_dialect() { return std::make_unique<ChatCompletions>(); }

}  // namespace cochat::wire::chat
