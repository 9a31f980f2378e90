#include "wire/responses/dialect.hpp"

#include "base/json_access.hpp"
#include "wire/operations/operations.hpp"

namespace cochat::wire::responses {
namespace {

using Rule = TranslationRule;

Treatment move_verbosity(const json::value& value, ChatRequest& request) {
  object_in(request.extra["text"])["verbosity"] = value;
  return Treatment::leave_out;
}

constexpr std::array rules{
    Rule{Rule::member,
         "logprobs top_logprobs json_object metadata prompt_cache_key prompt_cache_retention "
         "safety_identifier service_tier store user",
         Treatment::keep, Api::chat_completions},
    Rule{Rule::member, "verbosity", Treatment::leave_out, Api::chat_completions, move_verbosity},
    Rule{Rule::part, "input_text input_image input_file output_text refusal", Treatment::keep,
         Api::chat_completions},
};

/// Whether the provider runs the `tool` of an item. Some tools may run on either side.
bool runs_at_provider(std::string_view tool, const json::object& native) {
  if (tool == "shell") {
    return text_of(member(member(native, "environment"), "type")).starts_with("container");
  }
  return !is_one_of(tool, {"function", "custom_tool", "computer", "local_shell", "apply_patch"}) &&
         text_of(member(native, "execution")) != "client";
}

void describe_item(const json::object& native, TurnItem& item) {
  using enum TurnItem::Kind;
  const std::string_view type = text_of(member(native, "type"));
  const std::string_view tool = type.substr(0, std::min(type.find("_call"), type.find("_output")));
  if (type == "message") item.kind = text;
  if (type == "reasoning") item.kind = reasoning;
  if (type == "compaction") item.kind = summary;
  if (type == "function_call") {
    item.kind = call;
    item.id = text_of(member(native, "call_id"));
  } else if (tool != type && runs_at_provider(tool, native)) {
    item.kind = type.ends_with("_call") ? server_call : server_result;
    item.id = text_of(member(native, native.contains("call_id") ? "call_id" : "id"));
    item.name = native.contains("name") ? text_of(member(native, "name")) : tool;
  }
}

}  // namespace

constinit const Dialect dialect{
    .api = Api::responses,
    .name = "responses",
    .paths = {.stream = "/responses", .embed = "/embeddings", .list_models = "/models"},
    .event_prefixes = {"response."},
    .rules = rules,
    .encode_request = encode_request,
    .make_decoder = make_decoder,
    .describe_item = describe_item,
    .encode_embed = encode_embed_request,
    .decode_embeddings = decode_embeddings,
    .decode_models = decode_model_list,
};

}  // namespace cochat::wire::responses
