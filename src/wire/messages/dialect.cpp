#include "wire/messages/dialect.hpp"

#include "base/headers.hpp"
#include "wire/carried_turn.hpp"
#include "wire/messages/error_encoder.hpp"
#include "wire/messages/event_decoder.hpp"
#include "wire/messages/event_encoder.hpp"
#include "wire/messages/request_decoder.hpp"
#include "wire/messages/request_encoder.hpp"
#include "wire/request_reader.hpp"

namespace cochat::wire::messages {
namespace {

constexpr std::string_view messages_path = "/messages";

class Messages final : public Dialect {
 public:
  std::string_view format() const noexcept override { return messages_format; }
  std::string_view path() const noexcept override { return messages_path; }

  void set_headers(Headers& headers) const override {
    set_header(headers, "anthropic-version", "2023-06-01");
  }

  void set_key(Headers& headers, std::string_view key) const override {
    set_header(headers, "x-api-key", key);
  }

  EncodedRequest encode_request(ChatRequest request, const RequestStyle& style,
                                bool is_streamed) const override {
    return messages::encode_request(std::move(request), style, is_streamed);
  }

  std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits,
                                              const Expectation& expected) const override {
    return std::make_unique<EventDecoder>(limits, expected);
  }
};

class ServedMessages final : public ServedDialect {
 public:
  std::string_view path() const noexcept override { return messages_path; }

  ChatRequest decode_request(const json::value& body, Reservation& memory) const override {
    return messages::decode_request(body, memory);
  }

  AnswerForm decode_answer_form(const json::value& body) const override {
    return read_answer_form(RequestField(&body));
  }

  std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form) const override {
    return make_event_encoder(form);
  }

  Error restate(const Error& error) const override { return messages::restate(error); }

  std::string encode_error(const Error& error) const override { return error_body(error); }
};

}  // namespace

std::unique_ptr<const Dialect> make_dialect() { return std::make_unique<Messages>(); }

std::unique_ptr<const ServedDialect> make_served_dialect() {
  return std::make_unique<ServedMessages>();
}

}  // namespace cochat::wire::messages
