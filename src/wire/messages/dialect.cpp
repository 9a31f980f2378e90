#include "wire/messages/dialect.hpp"

#include <cochat/json.hpp>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "wire/errors/errors.hpp"
#include "wire/operations/operations.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::wire::messages {
namespace {

constexpr Provider anthropic{"https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL",
                             "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "/v1"};

using Rule = TranslationRule;

constexpr std::array rules{
    Rule{Rule::member, "stop *.cache_control tool_result.is_error", Treatment::keep,
         Api::chat_completions},
    Rule{Rule::part, "image document search_result container_upload tool_reference refusal",
         Treatment::keep, Api::chat_completions},
};

void describe_item(const json::object& native, TurnItem& item) {
  using enum TurnItem::Kind;
  const std::string_view type = text_of(member(native, "type"));
  if (type == "text") item.kind = text;
  if (type.ends_with("thinking")) item.kind = reasoning;
  if (type == "compaction") item.kind = summary;
  if (type.ends_with("tool_use")) {
    item.kind = type == "tool_use" ? call : server_call;
    item.id = text_of(member(native, "id"));
    if (item.kind == server_call) item.name = text_of(member(native, "name"));
  } else if (type.ends_with("_tool_result")) {
    item.kind = server_result;
    item.id = text_of(member(native, "tool_use_id"));
  }
}

std::int64_t decode_count(const json::value& body) {
  if (const auto count = count_in({member(&body, "input_tokens")})) return *count;
  if (std::optional<Error> error = find_error(body)) throw *error;
  throw reply_error("the reply has no input_tokens; the base URL may be wrong: " +
                    excerpt(to_json(body)));
}

}  // namespace

constinit const Dialect dialect{
    .api = Api::messages,
    .name = "messages",
    .provider = &anthropic,
    .paths = {.stream = "/messages",
              .count = "/messages/count_tokens",
              .list_models = "/models?limit=1000"},  // A page holds 20 by default.
    .key_header = "x-api-key",
    .version_header = {"anthropic-version", "2023-06-01"},
    .event_prefixes = {"message_", "content_block_"},
    .rules = rules,
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .describe_item = describe_item,
    .decode_count = decode_count,
    .decode_models = decode_model_list,
};

}  // namespace cochat::wire::messages
