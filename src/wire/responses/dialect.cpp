#include "wire/responses/dialect.hpp"

#include "base/headers.hpp"
#include "wire/request/origin.hpp"
#include "wire/responses/request_encoder.hpp"
#include "wire/turn/carried_turn.hpp"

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
    return responses::make_decoder(limits, expected);
  }
};

}  // namespace

std::unique_ptr<const Dialect> make_dialect() { return std::make_unique<Responses>(); }

}  // namespace cochat::wire::responses
