#include "wire/responses/dialect.hpp"

#include "base/headers.hpp"
#include "wire/carried_turn.hpp"
#include "wire/error_encoder.hpp"
#include "wire/request_reader.hpp"
#include "wire/responses/event_decoder.hpp"
#include "wire/responses/event_encoder.hpp"
#include "wire/responses/request_decoder.hpp"
#include "wire/responses/request_encoder.hpp"

namespace cochat::wire::responses {
namespace {

constexpr std::string_view responses_path = "/responses";

class Responses final : public Dialect {
 public:
  std::string_view format() const noexcept override { return responses_format; }
  std::string_view path() const noexcept override { return responses_path; }

  void set_key(Headers& headers, std::string_view key) const override { set_bearer(headers, key); }

  EncodedRequest encode_request(ChatRequest request, const RequestStyle& style,
                                bool is_streamed) const override {
    return responses::encode_request(std::move(request), style, is_streamed);
  }

  std::unique_ptr<AnswerDecoder> make_decoder(const Limits& limits,
                                              const Expectation& expected) const override {
    return std::make_unique<EventDecoder>(limits, expected);
  }
};

class ServedResponses final : public ServedDialect {
 public:
  std::string_view path() const noexcept override { return responses_path; }

  ChatRequest decode_request(const json::value& body, Reservation& memory) const override {
    return responses::decode_request(body, memory);
  }

  AnswerForm decode_answer_form(const json::value& body) const override {
    return read_answer_form(RequestField(&body));
  }

  std::unique_ptr<AnswerEncoder> make_encoder(const AnswerForm& form) const override {
    return make_event_encoder(form);
  }

  std::string encode_error(const Error& error) const override { return openai_error_body(error); }
};

}  // namespace

std::unique_ptr<const Dialect> make_dialect() { return std::make_unique<Responses>(); }

std::unique_ptr<const ServedDialect> make_served_dialect() {
  return std::make_unique<ServedResponses>();
}

}  // namespace cochat::wire::responses
