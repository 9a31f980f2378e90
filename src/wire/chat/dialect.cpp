#include "wire/chat/dialect.hpp"

#include <cochat/json.hpp>

#include "base/headers.hpp"
#include "wire/call_ids.hpp"
#include "wire/carried_turn.hpp"
#include "wire/chat/completion_encoder.hpp"
#include "wire/chat/event_decoder.hpp"
#include "wire/chat/frame_encoder.hpp"
#include "wire/chat/request_encoder.hpp"
#include "wire/chat/wrapped_entries.hpp"
#include "wire/error_encoder.hpp"
#include "wire/request_reader.hpp"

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
    return std::make_unique<EventDecoder>(limits, expected);
  }
};

class ServedChatCompletions final : public ServedDialect {
 public:
  std::string_view path() const noexcept override { return chat_path; }

  ChatRequest decode_request(const boost::json::value& body, Reservation& memory) const override {
    ChatRequest request = request_from_json(body);
    unwrap_entries(request, body, memory);
    Origin origin{chat_format};
    for (const auto& [name, value] : request.extra) {
      origin.members.emplace_back(name);
      const bool is_neutral = name == "modalities" && value == json::array(1, "text");
      if (!is_neutral && !is_harmless_member(name)) origin.essentials.emplace_back(name);
    }
    set_origin(request, std::move(origin));
    return request;
  }

  AnswerForm decode_answer_form(const boost::json::value& body) const override {
    const RequestField top(&body);
    AnswerForm form = read_answer_form(top);
    const RequestField usage(top["stream_options"]["include_usage"].get(), "include_usage");
    form.has_usage = usage.flag().value_or(false);
    return form;
  }

  std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form) const override {
    if (form.is_streamed) return std::make_unique<FrameEncoder>(form);
    return std::make_unique<CompletionEncoder>(form);
  }

  std::string encode_error(const Error& error) const override { return openai_error_body(error); }
};

}  // namespace

std::unique_ptr<const Dialect> make_dialect() { return std::make_unique<ChatCompletions>(); }

std::unique_ptr<const ServedDialect> make_served_dialect() {
  return std::make_unique<ServedChatCompletions>();
}

}  // namespace cochat::wire::chat
