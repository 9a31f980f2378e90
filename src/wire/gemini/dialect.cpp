#include "wire/gemini/dialect.hpp"

#include "base/json_access.hpp"
#include "wire/operations/operations.hpp"
#include "wire/request/part_forms.hpp"

namespace cochat::wire::gemini {
namespace {

constexpr Provider google{.default_url = "https://generativelanguage.googleapis.com/v1beta",
                          .url_variable = "GOOGLE_GEMINI_BASE_URL",
                          .key_variable = "GOOGLE_API_KEY",
                          .version = "/v1beta",
                          .other_key_variable = "GEMINI_API_KEY",
                          .shares_openai_url = false};

using Rule = TranslationRule;

Treatment take_file_id(const json::value& id, Translation&) {
  const bool is_foreign = text_of(&id).starts_with("file-") || text_of(&id).starts_with("file_");
  return is_foreign ? Treatment::refuse : Treatment::keep;  // OpenAI's and Anthropic's.
}

constexpr std::array rules{
    Rule{Rule::member,
         "n seed presence_penalty frequency_penalty logprobs top_logprobs tool_result.is_error",
         Treatment::keep, Api::chat_completions},
    Rule{Rule::member, "top_k", Treatment::keep},
    Rule{Rule::format, "json_object", Treatment::keep},
    Rule{Rule::part, "file_id", Treatment::refuse, {}, take_file_id},
    Rule{Rule::part, "audio video", Treatment::keep},
    Rule{Rule::part, "input_audio refusal", Treatment::keep, Api::chat_completions},
    Rule{Rule::part, "video_url audio_url", Treatment::refuse, Api::chat_completions,
         take_media_url},
};

void describe_item(const json::object& native, TurnItem& item) {
  using enum TurnItem::Kind;
  if (member(native, "text") != nullptr || member(native, signed_call_member) != nullptr)
    item.kind = reasoning;
  if (const json::value* data = member(native, "inlineData")) {
    item.kind = is_true(member(native, "thought")) ? reasoning : media;  // A draft is a thought.
    item.name = excerpt(text_of(member(data, "mimeType")));
  }
  for (const auto& [name, use] : native) {
    const bool is_call = is_one_of(name, {"executableCode", "toolCall"});
    if (!is_call && !is_one_of(name, {"codeExecutionResult", "toolResponse"})) continue;
    item.kind = is_call ? server_call : server_result;
    item.id = text_of(member(&use, "id"));
    if (is_call)
      item.name =
          name == "toolCall" ? lower_case(text_of(member(&use, "toolType"))) : "code_execution";
  }
}

constexpr Dialect anywhere{
    .api = Api::gemini,
    .name = "gemini",
    .provider = &google,
    .paths = {.stream = "/models/{model}:streamGenerateContent?alt=sse",
              .complete = "/models/{model}:generateContent",
              .count = "/models/{model}:countTokens",
              .list_models = "/models?pageSize=1000"},
    .model_prefixes = {model_prefix},
    .on_vertex = &vertex_dialect,
    .key_header = "x-goog-api-key",
    .rules = rules,
    .takes_stop = [](std::string_view, std::size_t count) { return count < 5; },
    .takes_leading_digit = false,
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .describe_item = describe_item,
    .decode_count = [](const JsonNode& body) { return decode_token_count(body, "totalTokens"); },
    .route_embed =
        [](std::string_view) {
          return Dialect::EmbedRoute{"/models/{model}:batchEmbedContents", 100};
        },
    .encode_embed = encode_embed,
    .decode_embeddings = decode_embed,
    .decode_models = decode_models,
    .page_token = {"nextPageToken", "pageToken"},
};

}  // namespace

std::string camel_case(std::string_view name) {
  std::string camel;
  for (const char c : name) {
    if (camel.ends_with('_') && c >= 'a' && c <= 'z') {
      camel.back() = static_cast<char>(c - 'a' + 'A');
    } else {
      camel += c;
    }
  }
  return camel;
}

constinit const Dialect dialect = anywhere;

constinit const Dialect vertex_dialect = [] {
  Dialect hosted = anywhere;
  hosted.paths = {.stream = "/publishers/google/models/{model}:streamGenerateContent?alt=sse",
                  .complete = "/publishers/google/models/{model}:generateContent",
                  .count = "/publishers/google/models/{model}:countTokens",
                  .list_models = "/publishers/google/models"};
  hosted.model_prefixes = {"publishers/", "google/", model_prefix};
  hosted.route_embed = route_vertex_embed;
  hosted.encode_embed = encode_vertex_embed;
  return hosted;
}();

}  // namespace cochat::wire::gemini
