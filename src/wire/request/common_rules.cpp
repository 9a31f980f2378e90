#include <array>

#include "base/json_access.hpp"
#include "wire/request/message_forms.hpp"
#include "wire/request/part_forms.hpp"
#include "wire/request/settings.hpp"
#include "wire/request/tool_forms.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire {
namespace {

Treatment take_modalities(const json::value& modalities, Translation&) {
  return modalities == json::array(1, "text") ? Treatment::translated : Treatment::refuse;
}

/// OpenRouter's. Its promises about data must not be lost.
Treatment take_routing(const json::value& provider, Translation&) {
  const bool limits_data =
      is_true(member(&provider, "zdr")) || text_of(member(&provider, "data_collection")) == "deny";
  return limits_data ? Treatment::refuse : Treatment::leave_out;
}

/// A flag, an effort, a budget, or an object with one of those.
Treatment take_thinking(const json::value& value, Translation& translation) {
  const std::string_view word =
      value.is_object() ? text_of(member(&value, "type")) : text_of(&value);
  const json::value* flag = value.is_object() ? member(&value, "enabled") : &value;
  const json::value* budget = value.is_object() ? member(&value, "budget_tokens") : &value;
  if (budget == nullptr) budget = member(&value, "max_tokens");
  if (value.is_object()) {
    for (const auto& [name, setting] : value.get_object()) {
      if (!is_one_of(name, {"type", "enabled", "effort", "budget_tokens", "max_tokens"}) &&
          !setting.is_null() && !is_off(setting))
        translation.leave_out("reasoning." + std::string(name));
    }
  }
  if (word == "disabled" || (flag != nullptr && *flag == false) || integer_of(budget) == 0) {
    translation.suggest_effort("none");
  } else if (const json::value* effort = member(&value, "effort")) {
    translation.suggest_effort(text_of(effort));
  } else if (const auto tokens = integer_of(budget); tokens > 0) {
    translation.suggest_effort(nearest_effort(*tokens));
  } else if (is_one_of(word, {"enabled", "adaptive", "auto"}) || is_true(flag)) {
    translation.suggest_effort("");
  } else if (value.is_string()) {
    translation.suggest_effort(word);
  } else {
    return Treatment::leave_out;
  }
  return Treatment::translated;
}

/// llama.cpp's name, for which -1 means none.
Treatment take_limit(const json::value& value, Translation& translation) {
  const std::int64_t tokens = integer_of(&value).value_or(0);
  if (tokens > 0 && !translation.request().max_tokens)
    translation.request().max_tokens = static_cast<int>(std::min<std::int64_t>(tokens, INT32_MAX));
  return tokens != 0 ? Treatment::translated : Treatment::refuse;
}

/// An answer's form in any spelling.
Treatment take_format(const json::value& value, Translation& translation) {
  const json::value* nested = member(&value, "json_schema");
  const json::value* spec = nested != nullptr ? nested : &value;
  const json::value* schema = member(spec, "schema");
  if (schema == nullptr && member(nested, "type") != nullptr) schema = nested;
  std::optional<ResponseFormat>& format = translation.request().response_format;
  if (schema == nullptr || !schema->is_object()) {
    const std::string_view type = text_of(member(&value, "type"));
    if (type == "json_object") format.emplace(ResponseFormat::json_object);
    return is_one_of(type, {"json_object", "text"}) ? Treatment::translated : Treatment::refuse;
  }
  format.emplace(ResponseFormat::json_schema).schema = schema->get_object();
  format->name = text_of(member(spec, "name"));
  format->description = text_of(member(spec, "description"));
  if (const json::value* strict = member(spec, "strict")) format->strict = *strict == true;
  return Treatment::translated;
}

constexpr auto common_table = [] {
  using enum TranslationRule::Subject;
  using enum Treatment;
  using Rule = TranslationRule;
  constexpr Api chat = Api::chat_completions;
  return std::array{
      Rule{member,
           "metadata client_metadata store include service_tier truncation verbosity user "
           "prompt_cache_key prompt_cache_retention prompt_cache_options cache_control "
           "context_management safety_identifier *.cache_control *.is_error",
           leave_out},
      // Hints, and where a gateway sends the call.
      Rule{member,
           "return_images disable_search cache_prompt usage reasoning_format include_reasoning "
           "clear_thinking *.clear_thinking return_related_questions search_context_size "
           "keep_alive task_budget *.task_budget prediction max_tool_calls models transforms",
           leave_out},
      Rule{member, "stream_options", translated},
      Rule{member, "provider", refuse, {}, take_routing},
      Rule{member, "modalities", refuse, {}, take_modalities},
      Rule{member, "web_search_options", refuse},  // An empty one turns the search on.
      Rule{format, "json_schema", keep},
      Rule{member, "response_format output_format", refuse, {}, take_format},
      Rule{member, "n_predict", refuse, {}, take_limit},
      Rule{member, "chat_template_kwargs chat_template_args", look_inside},
      Rule{member,
           "thinking enable_thinking thinking_budget reasoning *.thinking *.enable_thinking "
           "*.thinking_budget *.reasoning_effort",
           refuse, chat, take_thinking},
      Rule{member, "tools", needed, {}, take_tools},
      Rule{member, "functions", needed, chat, take_functions},
      Rule{member, "tool_choice function_call", refuse, {}, take_tool_choice},
      // The rest of an assistant's members are one provider's notes on its own answer.
      Rule{member, "assistant.audio assistant.function_call", refuse},
      Rule{member, "assistant.*", leave_out},

      Rule{member, "text reasoning", look_inside, Api::responses},
      Rule{member, "text.verbosity reasoning.* message.* tool_result.*", leave_out, Api::responses},
      Rule{member, "output_config", look_inside, Api::messages},
      Rule{member, "message.output_config", refuse, Api::messages, take_output_config},
      Rule{member, "message.clear_at", refuse, Api::messages, take_clear_at},
      Rule{member, "tool_result.status", refuse, Api::messages},
      Rule{member, "tool_result.*", leave_out, Api::messages},

      // Tools that the provider runs.
      Rule{tool,
           "web_search* web_fetch code_execution code_interpreter file_search image_generation "
           "mcp mcp_toolset advisor programmatic_tool_calling x_search browser_search "
           "google_search url_context openrouter:*",
           optional},
      Rule{tool, "tool_search_tool*", leave_out},
      // Those that the caller runs.
      Rule{tool, "tool_search", needed, Api::responses, take_tool_search},
      Rule{tool, "custom", needed, {}, take_custom_tool},
      Rule{tool, "namespace", needed, {}, take_namespace},
      Rule{tool, "shell", needed, {}, take_shell},
      Rule{tool, "local_shell apply_patch computer* bash str_replace* text_editor memory", needed},
      Rule{item, "tool_search_call", refuse, {}, take_tool_search_call},
      Rule{item, "tool_search_output additional_tools", needed, {}, take_added_tools},
      Rule{item, "configuration_update", refuse, {}, take_configuration},
      Rule{item, "agent_message", refuse, {}, take_agent_message},
      Rule{item, "mcp_list_tools mcp_tool_listing fallback", leave_out},

      Rule{part, "thinking reasoning", leave_out, chat},  // Mistral's and Databricks'.
      Rule{part, "file_id", keep},
      Rule{part, "image_url document_url", refuse, chat, take_media_url},
      Rule{part, "search_result document.content", refuse, {}, take_listed_content},
      Rule{part, "tool_reference tool_addition tool_removal", refuse, {}, take_tool_reference},
  };
}();

}  // namespace

std::span<const TranslationRule> common_rules() { return common_table; }

}  // namespace cochat::wire
