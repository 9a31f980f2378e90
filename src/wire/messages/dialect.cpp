#include "wire/messages/dialect.hpp"

#include "base/json_access.hpp"
#include "values/roles.hpp"
#include "wire/messages/request.hpp"
#include "wire/operations/operations.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::messages {
namespace {

constexpr Provider anthropic{"https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL",
                             "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "/v1"};

using Rule = TranslationRule;

/// Messages has no such mode, so the instructions end by asking for it.
Treatment ask_for_json(const json::value&, Translation& translation) {
  std::vector<Message>& messages = translation.request().messages;
  messages.insert(std::ranges::find_if_not(messages, values::is_instruction),
                  Message::system("Answer with one JSON object, and no other text."));
  translation.mends().unwraps_json = true;
  return Treatment::translated;
}

Treatment fit_answer_schema(const json::value&, Translation& translation) {
  std::optional<ResponseFormat>& format = translation.request().response_format;
  if (!format) return Treatment::refuse;
  json::value original = format->schema;
  if (fit_to_strict_mode(format->schema)) translation.mends().schema = std::move(original);
  return Treatment::translated;
}

Treatment take_file_id(const json::value& id, Translation&) {
  return text_of(&id).starts_with("file-") ? Treatment::refuse : Treatment::keep;  // OpenAI's.
}

constexpr std::array rules{
    Rule{Rule::member, "*.cache_control tool_result.is_error", Treatment::keep,
         Api::chat_completions},
    Rule{Rule::member, "top_k cache_control", Treatment::keep},
    Rule{Rule::format, "json_object", Treatment::refuse, {}, ask_for_json},
    Rule{Rule::format, "json_schema", Treatment::refuse, {}, fit_answer_schema},
    Rule{Rule::part, "file_id", Treatment::refuse, {}, take_file_id},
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

constexpr Dialect anywhere{
    .api = Api::messages,
    .name = "messages",
    .provider = &anthropic,
    .paths = {.stream = "/messages",
              .count = "/messages/count_tokens",
              .list_models = "/models?limit=1000"},  // A page holds 20 by default.
    .on_vertex = &vertex_dialect,
    .key_header = "x-api-key",
    .version_header = {"anthropic-version", "2023-06-01"},
    .event_prefixes = {"message_", "content_block_"},
    .rules = rules,
    .takes_stop = [](std::string_view text, std::size_t) { return !trimmed(text).empty(); },
    .max_tool_name_size = 128,
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .describe_item = describe_item,
    .decode_count = [](const JsonNode& body) { return decode_token_count(body, "input_tokens"); },
    .decode_models = decode_model_list,
};

}  // namespace

constinit const Dialect dialect = anywhere;

constinit const Dialect vertex_dialect = [] {
  Dialect hosted = anywhere;
  hosted.paths = {.stream = "/publishers/anthropic/models/{model}:streamRawPredict",
                  .complete = "/publishers/anthropic/models/{model}:rawPredict",
                  .count = "/publishers/anthropic/models/count-tokens:rawPredict"};
  return hosted;
}();

}  // namespace cochat::wire::messages
