#include "wire/messages/dialect.hpp"

#include "base/headers.hpp"
#include "wire/messages/request_encoder.hpp"
#include "wire/request/origin.hpp"
#include "wire/turn/carried_turn.hpp"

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
    return messages::make_decoder(limits, expected);
  }
};

}  // namespace

std::unique_ptr<const Dialect> make_dialect() { return std::make_unique<Messages>(); }

}  // namespace cochat::wire::messages
