#include "server/dialects/served_dialect.hpp"

#include <array>

#include "base/errors.hpp"
#include "server/dialects/chat/served.hpp"
#include "server/dialects/errors.hpp"
#include "server/dialects/messages/served.hpp"
#include "server/dialects/request_reader.hpp"
#include "server/dialects/responses/served.hpp"

namespace cochat::wire {

std::span<const ServedDialect> served_dialects() {
  static constexpr std::array table{
      ServedDialect{.api = Api::chat_completions,
                    .path = "/v1/chat/completions",
                    .decode_request = chat::decode_request,
                    .decode_answer_form = chat::decode_answer_form,
                    .make_encoder = chat::make_encoder,
                    .encode_error = openai_error_body},
      ServedDialect{.api = Api::responses,
                    .path = "/v1/responses",
                    .decode_request = responses::decode_request,
                    .decode_answer_form = responses::decode_answer_form,
                    .make_encoder = responses::make_encoder,
                    .encode_error = openai_error_body},
      ServedDialect{.api = Api::messages,
                    .path = "/v1/messages",
                    .passed_header = "anthropic-beta",
                    .decode_request = messages::decode_request,
                    .decode_answer_form = read_answer_form,
                    .make_encoder = messages::make_encoder,
                    .restate = messages::restate,
                    .encode_error = messages::error_body}};
  return table;
}

const ServedDialect& served_dialect(Api api) {
  for (const ServedDialect& dialect : served_dialects()) {
    if (dialect.api == api) return dialect;
  }
  throw request_error("cochat is only a client of this dialect");
}

}  // namespace cochat::wire
