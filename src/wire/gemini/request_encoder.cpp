#include "base/json_access.hpp"
#include "values/request_weight.hpp"
#include "wire/gemini/dialect.hpp"
#include "wire/reply/usage_decoder.hpp"
#include "wire/request/settings.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::gemini {
namespace {

const Names merged{"tools", "generationConfig", "thinkingConfig", "toolConfig",
                   "functionCallingConfig"};

/// Gemini lacks `const`, which says the same as an `enum` of one.
void replace_const(json::value& schema) {
  if (schema.is_array()) std::ranges::for_each(schema.get_array(), replace_const);
  if (!schema.is_object()) return;
  json::object& keywords = schema.get_object();
  if (const json::value* only = keywords.if_contains("const")) {
    json::array allowed(1, *only);
    keywords.stable_erase("const");
    keywords["enum"] = std::move(allowed);
  }
  for (auto& [keyword, value] : keywords) {
    if (value.is_object() && is_one_of(keyword, {"properties", "patternProperties", "$defs",
                                                 "definitions", "dependentSchemas"})) {
      for (auto& named : value.get_object()) replace_const(named.value());
    } else if (!is_one_of(keyword, {"enum", "default", "example", "examples"})) {
      replace_const(value);
    }
  }
}

void set_tools(json::object& body, ChatRequest& request) {
  constexpr std::array<std::string_view, 4> modes{"AUTO", "NONE", "ANY", "ANY"};
  const bool has_strict = std::ranges::count(request.tools, true, &ToolDefinition::strict) > 0;
  json::array functions;
  for (ToolDefinition& tool : request.tools) {
    json::object function{{"name", tool.name}};
    set_if(function, "description", tool.description);
    replace_const(function["parametersJsonSchema"] = take_schema(tool));
    functions.push_back(std::move(function));
  }
  if (!functions.empty()) {
    body["tools"]
        .emplace_array()
        .emplace_back(json::object())
        .get_object()["functionDeclarations"] = std::move(functions);
  }
  if (!request.tool_choice && !has_strict) return;
  const ToolChoice choice = request.tool_choice.value_or(ToolChoice());
  json::object& calling = object_in(object_in(body["toolConfig"])["functionCallingConfig"]);
  calling["mode"] =
      has_strict && choice.mode == ToolChoice::automatic ? "VALIDATED" : modes.at(choice.mode);
  if (choice.mode == ToolChoice::named)
    calling["allowedFunctionNames"].emplace_array().emplace_back(choice.name);
}

json::object thinking_for(std::string_view effort, const RequestStyle& style) {
  if (effort == "none") return {{"thinkingBudget", 0}};
  if (is_one_of(effort, {"xhigh", "max"})) effort = "high";
  if (!style.wants_thinking_budget()) return {{"includeThoughts", true}, {"thinkingLevel", effort}};
  int budget = effort == "medium" ? 8192 : 24576;
  if (is_one_of(effort, {"minimal", "low"})) budget = 1024;
  return {{"includeThoughts", true}, {"thinkingBudget", budget}};
}

json::object generation_config(ChatRequest& request, const RequestStyle& style) {
  json::object config;
  set_if(config, "maxOutputTokens", request.max_tokens);
  set_if(config, "temperature", request.temperature);
  set_if(config, "topP", request.top_p);
  set_if(config, "seed", request.seed);
  if (!request.stop.empty())
    config["stopSequences"] = json::array(request.stop.begin(), request.stop.end());
  // Many models refuse these even at their defaults, which clients send unasked.
  if (request.n.value_or(1) != 1) set_if(config, "candidateCount", request.n);
  if (request.presence_penalty != 0) set_if(config, "presencePenalty", request.presence_penalty);
  if (request.frequency_penalty != 0) set_if(config, "frequencyPenalty", request.frequency_penalty);
  if (request.logprobs == true || request.top_logprobs > 0) config["responseLogprobs"] = true;
  if (request.top_logprobs > 0) set_if(config, "logprobs", request.top_logprobs);
  if (auto& format = request.response_format; format && format->type != ResponseFormat::text) {
    config["responseMimeType"] = "application/json";
    if (format->type == ResponseFormat::json_schema)
      replace_const(config["responseJsonSchema"] = std::move(format->schema));
  }
  if (!request.reasoning_effort.empty())
    config["thinkingConfig"] = thinking_for(request.reasoning_effort, style);
  return config;
}

/// `members` with the names that cochat merges or reads in camel case.
json::object in_camel_case(const json::object& members) {
  json::object renamed;
  for (const auto& [written, value] : members) {
    const std::string name = camel_case(written);
    const bool is_nested = value.is_object() && is_one_of(name, merged);
    renamed[name] = is_nested ? json::value(in_camel_case(value.get_object())) : value;
  }
  return renamed;
}

/// Gemini refuses a level beside a budget, so of the two only what `winner` has stays.
void keep_one_amount(json::object& body, const json::value* winner) {
  const json::value* wanted = member(winner, "thinkingConfig");
  const bool has_level = member(wanted, "thinkingLevel") != nullptr;
  if (has_level == (member(wanted, "thinkingBudget") != nullptr)) return;
  object_in(object_in(body["generationConfig"])["thinkingConfig"])
      .erase(has_level ? "thinkingBudget" : "thinkingLevel");
}

json::object encode_settings(ChatRequest& request, const RequestStyle& style) {
  json::object body;
  set_tools(body, request);
  if (json::object config = generation_config(request, style); !config.empty())
    body["generationConfig"] = std::move(config);
  const json::object extra = in_camel_case(request.extra);
  add_extra(body, json::object(extra), merged);
  keep_one_amount(body, member(extra, "generationConfig"));
  const json::value* config = member(body, "generationConfig");
  const json::value of_request = config != nullptr ? *config : json::value();
  RequestStyle defaults;
  for (const auto& [name, value] : style.extra_body) {
    if (sends_default(name, value, dialect, style)) defaults.extra_body[name] = value;
  }
  defaults.extra_body = in_camel_case(defaults.extra_body);
  add_defaults(body, dialect, defaults, merged);
  keep_one_amount(body, &of_request);
  if (const json::value* top_k = member(body, "topK")) {
    const json::value count = *top_k;
    set_default(object_in(body["generationConfig"]), "topK", count);
    body.erase("topK");
  }
  return body;
}

/// Gemini refuses a mode with no functions, and `AUTO` if there are server tools too.
void fit_tool_config(json::object& body, bool is_on_vertex) {
  const auto has_functions = [](const json::value& tool) {
    return member(&tool, "functionDeclarations") != nullptr ||
           member(&tool, "function_declarations") != nullptr;
  };
  const std::span<const json::value> tools = items_of(member(body, "tools"));
  const auto with_functions = std::ranges::count_if(tools, has_functions);
  const std::string mode(
      text_of(member(member(member(body, "toolConfig"), "functionCallingConfig"), "mode")));
  if (with_functions == 0 && is_one_of(mode, {"AUTO", "NONE"})) {
    json::object& config = body.at("toolConfig").get_object();
    config.erase("functionCallingConfig");
    if (config.empty()) body.erase("toolConfig");
    if (mode == "NONE") body.erase("tools");
  } else if (with_functions > 0 && with_functions < std::ssize(tools) && !is_on_vertex) {
    json::object& config = object_in(body["toolConfig"]);
    set_default(config, "includeServerSideToolInvocations", true);
    if (mode == "AUTO") config.at("functionCallingConfig").at("mode") = "VALIDATED";
  }
}

/// Returns whether it had any. The parts of searches are refused without theirs.
bool remove_signatures(Turn& turn) {
  std::size_t count = std::erase_if(turn.items, [](const TurnItem& item) {
    return item.kind == TurnItem::Kind::reasoning || item.native.contains("toolCall") ||
           item.native.contains("toolResponse");
  });
  for (TurnItem& item : turn.items) count += item.native.erase(signature_member);
  return count > 0;
}

}  // namespace

EncodedRequest encode_request(ChatRequest& request, const RequestStyle& style,
                              Operation operation) {
  EncodedRequest encoded{"", {.host = style.host}};
  encoded.body.reserve(values::weight_of(request) / 8 * 9);
  if (request.parallel_tool_calls == false) encoded.dropped.emplace_back("parallel_tool_calls");
  for (Message& message : request.messages) {
    if (style.changes.omits_thinking && remove_signatures(message.turn))
      encoded.dropped.emplace_back("reasoning");
  }
  json::object settings = encode_settings(request, style);
  fit_tool_config(settings, style.is_on_vertex);
  encoded.expected.choices = static_cast<std::size_t>(
      count_in({member(member(settings, "generationConfig"), "candidateCount")}).value_or(1));

  const bool is_wrapped = operation == Operation::count && !style.is_on_vertex;
  if (is_wrapped) {
    settings["model"] = resource_name(request.model);
    encoded.body = R"({"generateContentRequest":)";
  } else if (operation == Operation::count) {  // Vertex refuses what does not count.
    settings = other_members(settings, {"toolConfig", "safetySettings", "labels"});
  }
  JsonWriter body(encoded.body, &settings);
  add_conversation(body, encoded.body, request.messages);
  body.close();
  if (is_wrapped) encoded.body += '}';
  return encoded;
}

}  // namespace cochat::wire::gemini
