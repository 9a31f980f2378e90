#include "wire/chat/dialect.hpp"

#include <cochat/json.hpp>

#include "wire/operations/operations.hpp"

namespace cochat::wire::chat {
namespace {

/// The program's own members and defaults are in the terms of chat completions. So the request's
/// settings become those of a caller who wrote what this dialect would send.
ChatRequest hand_over(ChatRequest request, const RequestStyle& style) {
  const bool replaces_messages = request.extra.contains("messages");
  std::vector<Message> messages = std::exchange(request.messages, {});
  request = decode_request(
      parse_json(dialect.encode(std::move(request), style, Operation::complete).body), true);
  if (!replaces_messages) request.messages = std::move(messages);
  return request;
}

}  // namespace

constinit const Dialect dialect{
    .api = Api::chat_completions,
    .name = "chat",
    .paths = {.stream = "/chat/completions", .embed = "/embeddings", .list_models = "/models"},
    .successor = {Api::responses, hand_over},
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .encode_embed = encode_embed_request,
    .decode_embeddings = decode_embeddings,
    .decode_models = decode_model_list,
};

}  // namespace cochat::wire::chat
