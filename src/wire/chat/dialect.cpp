#include "wire/chat/dialect.hpp"

#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "values/source.hpp"
#include "wire/operations/operations.hpp"

namespace cochat::wire::chat {
namespace {

/// The program's own members and defaults are in the terms of chat completions. So the request's
/// settings become those of a caller who wrote what this dialect would send.
ChatRequest as_a_callers(ChatRequest request, const RequestStyle& style) {
  const bool replaces_messages = request.extra.contains("messages");
  std::vector<Message> messages = std::exchange(request.messages, {});
  request = decode_request(
      parse_json(dialect.encode(std::move(request), style, Operation::complete).body), true);
  if (!replaces_messages) request.messages = std::move(messages);
  return request;
}

/// A request that was served in another dialect needs no such detour, so only the defaults take it.
ChatRequest hand_over(ChatRequest request, RequestStyle& style) {
  const detail::Source* source = request.source.get();
  const bool is_foreign = source != nullptr && source->is_served && source->api != dialect.api;
  ChatRequest handed = as_a_callers(is_foreign ? ChatRequest() : std::exchange(request, {}), style);
  style.extra_body.clear();
  if (!is_foreign) return handed;
  const EncodedRequest defaults =
      dialect_of(Api::responses).encode(std::move(handed), style, Operation::complete);
  if (defaults.expected.mends) throw request_error("it cannot take all of extra_body");
  style.extra_body = parse_json(defaults.body).as_object();
  style.extra_body.erase("input");
  return request;
}

/// Chat completions has only the usual lifetime, and cannot warm a cache.
Treatment take_cache_options(const json::value& options, Translation&) {
  const bool fits = is_one_of(text_of(member(&options, "ttl")), {"", "30m"}) &&
                    member(&options, "prewarm") == nullptr;
  return fits ? Treatment::keep : Treatment::leave_out;
}

constexpr std::array rules{
    TranslationRule{TranslationRule::member, "moderation", Treatment::keep, Api::responses},
    TranslationRule{TranslationRule::member, "prompt_cache_options", Treatment::keep,
                    Api::responses, take_cache_options},
};

}  // namespace

constinit const Dialect dialect{
    .api = Api::chat_completions,
    .name = "chat",
    .paths = {.stream = "/chat/completions", .embed = "/embeddings", .list_models = "/models"},
    .rules = rules,
    .takes_stop = [](std::string_view, std::size_t count) { return count < 4; },
    .successor = {Api::responses, hand_over},
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .encode_embed = encode_embed_request,
    .decode_embeddings = decode_embeddings,
    .decode_models = decode_model_list,
};

}  // namespace cochat::wire::chat
