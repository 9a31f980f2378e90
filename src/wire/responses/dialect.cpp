#include "wire/responses/dialect.hpp"

#include "base/json_access.hpp"
#include "wire/operations/operations.hpp"
#include "wire/request/tool_forms.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::responses {
namespace {

using Rule = TranslationRule;

Treatment move_verbosity(const json::value& value, Translation& translation) {
  object_in(translation.request().extra["text"])["verbosity"] = value;
  return Treatment::translated;
}

/// A number is how many alternatives to report, as in the older completions API.
Treatment take_logprobs(const json::value& value, Translation& translation) {
  if (value.is_null()) return Treatment::keep;
  const std::int64_t count = integer_of(&value).value_or(-1);
  if (count < 0 || count > INT32_MAX) return Treatment::refuse;
  translation.request().logprobs = true;
  translation.request().top_logprobs = static_cast<int>(count);
  return Treatment::translated;
}

/// What chat completions nests is flat here. A call of such a tool has no value.
Treatment flatten_custom_tool(const json::value& tool, Translation& translation) {
  const json::value* custom = member(&tool, "custom");
  if (custom == nullptr || !custom->is_object())
    return tool.is_null() ? Treatment::keep : Treatment::needed;
  json::object flat = other_members(custom->get_object(), {});
  flat["type"] = "custom";
  if (const json::value* grammar = member(member(custom, "format"), "grammar"))
    object_in(flat["format"] = *grammar)["type"] = "grammar";
  array_in(translation.request().extra["tools"]).push_back(std::move(flat));
  return Treatment::translated;
}

constexpr std::array rules{
    Rule{Rule::member,
         "top_logprobs metadata prompt_cache_key prompt_cache_retention "
         "prompt_cache_options safety_identifier service_tier store user moderation",
         Treatment::keep, Api::chat_completions},
    Rule{Rule::member, "verbosity", Treatment::refuse, Api::chat_completions, move_verbosity},
    Rule{Rule::member, "logprobs", Treatment::refuse, Api::chat_completions, take_logprobs},
    Rule{Rule::format, "json_object", Treatment::keep},
    Rule{Rule::tool, "custom", Treatment::refuse, Api::chat_completions, flatten_custom_tool},
    Rule{Rule::part, "input_text input_image input_file output_text refusal", Treatment::keep,
         Api::chat_completions},
};

/// Whether the provider runs the `tool` of an item. Some tools may run on either side.
bool runs_at_provider(std::string_view tool, const json::object& native) {
  if (tool == "shell") return runs_in_container(native);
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
  // With its input, a custom call is one that was stored with no `ToolCall` beside it.
  if (type == "function_call" || (type == "custom_tool_call" && !native.contains("input"))) {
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
