#include "wire/chat/dialect.hpp"

#include <cochat/json.hpp>

#include "wire/chat/request_encoder.hpp"
#include "wire/operations/operations.hpp"
#include "wire/request/call_ids.hpp"
#include "wire/request/origin.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire::chat {
namespace {

/// Makes a turn that came in another dialect fit this one.
void adopt_turn(Message& message, const RequestStyle& style) {
  const auto shorten = [most = style.max_call_id_size](std::string& id) {
    if (id.size() > most) id = substitute_call_id(id, most);
  };
  shorten(message.tool_call_id);
  for (ToolCall& call : message.tool_calls) shorten(call.id);
}

}  // namespace

EncodedRequest encode_request(ChatRequest request, const RequestStyle& style, Operation operation) {
  adopt(request, chat_format, style);
  for (Message& message : request.messages) adopt_turn(message, style);
  const Expectation expected{.choices = requested_choices(request, style.extra_body)};
  return {encode_request(std::move(request), style, operation == Operation::stream), expected};
}

constinit const Dialect dialect{
    .api = Api::chat_completions,
    .name = "chat",
    .paths = {.stream = "/chat/completions", .embed = "/embeddings", .list_models = "/models"},
    .successor = Api::responses,
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .encode_embed = encode_embed_request,
    .decode_embeddings = decode_embeddings,
    .decode_models = decode_model_list,
};

}  // namespace cochat::wire::chat
