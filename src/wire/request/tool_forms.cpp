#include "wire/request/tool_forms.hpp"

#include <algorithm>
#include <cochat/json.hpp>
#include <map>
#include <set>

#include "base/json_access.hpp"
#include "wire/request/schema_root.hpp"
#include "wire/request/settings.hpp"
#include "wire/request/tool_names.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

constexpr std::string_view search_function = "tool_search";

/// The type of a server tool may change with its version, and its name does not.
std::string_view name_of_tool(const json::value& tool) {
  const std::string_view type = text_of(member(&tool, "type"));
  const std::string_view name = text_of(member(&tool, "name"));
  return type.find_first_of("0123456789") != type.npos && !name.empty() ? name : type;
}

/// The object that has a tool's name, whether `tool` nests it or not.
const json::value* function_in(const json::value& tool) {
  for (const std::string_view holder : {"function", "custom"}) {
    if (const json::value* nested = member(&tool, holder)) return nested;
  }
  return &tool;
}

/// The offered tools by their full names, and by their own if no other has that as its full one.
std::map<std::string, std::string> full_names_in(const ChatRequest& request) {
  std::map<std::string, std::string> names;
  for (const ToolDefinition& tool : request.tools) {
    names[tool.name] = tool.name;
    names.emplace(split_name(tool.name).name, tool.name);
  }
  return names;
}

/// The full name of the tool that `choice` names, which may leave its namespace out.
std::string chosen_name(const json::value& choice,
                        const std::map<std::string, std::string>& names) {
  const std::string_view own = text_of(member(function_in(choice), "name"));
  if (own.empty()) return "";
  const std::string name = name_within(text_of(member(&choice, "namespace")), own);
  const auto found = names.find(name);
  return found != names.end() ? found->second : name;
}

/// A custom tool takes any text, so its function has one parameter, and only tells of the grammar.
void take_free_text(const json::value* format, ToolDefinition& function) {
  if (const json::value* nested = member(format, "grammar")) format = nested;
  const std::string name(custom_input_name);
  add_paragraph(function.description,
                "Give the tool's whole input, as plain text, in the parameter \"" + name + "\".");
  if (const std::string_view grammar = text_of(member(format, "definition")); !grammar.empty()) {
    function.description.append(" It must follow this ")
        .append(text_of(member(format, "syntax")))
        .append(" grammar:\n")
        .append(grammar);
  }
  function.parameters =
      json::object{{"type", "object"},
                   {"properties", json::object{{name, json::object{{"type", "string"}}}}},
                   {"required", json::array(1, json::value(name))},
                   {"additionalProperties", false}};
}

/// Offers `tool` as a function, if it has the form of one.
Treatment add_function(const json::value& tool, OwnTool::Kind kind, Translation& translation,
                       std::string_view space = "") {
  const json::value* function = function_in(tool);
  const json::value* schema = member(function, "parameters");
  if (schema == nullptr) schema = member(function, "input_schema");
  const std::string_view name =
      kind == OwnTool::search ? search_function : text_of(member(function, "name"));
  if (name.empty() || (schema != nullptr && !schema->is_object())) return Treatment::needed;
  ToolDefinition definition;
  definition.name = name_within(space, name);
  definition.description = text_of(member(function, "description"));
  if (schema != nullptr) definition.parameters.emplace(schema->get_object(), json::storage_ptr());
  if (kind == OwnTool::custom) take_free_text(member(function, "format"), definition);
  for (const json::value* holder : {&tool, function}) {
    for (const auto& [key, value] : holder->get_object()) {
      if (key == "strict" && value.is_bool()) definition.strict = value.get_bool();
      const bool is_read =
          is_one_of(key, {"type", "function", "custom", "name", "description", "parameters",
                          "input_schema", "format", "strict", "execution"});
      if (!is_read && !value.is_null() && !is_off(value))
        translation.leave_out("tools." + std::string(key));
    }
  }
  translation.add_tool(std::move(definition), kind);
  return Treatment::translated;
}

bool is_run_by_caller(const json::value& value) {
  return text_of(member(&value, "execution")) == "client";
}

/// Leaves only the functions that `allowed` names.
Treatment limit_tools(const json::value* allowed, Translation& translation) {
  ChatRequest& request = translation.request();
  const std::map<std::string, std::string> offered = full_names_in(request);
  std::set<std::string> names;
  for (const json::value& tool : items_of(member(allowed, "tools"))) {
    const std::string name = chosen_name(tool, offered);
    names.emplace(name.empty() ? name_of_tool(tool) : name);
  }
  std::erase_if(request.tools, [&](const ToolDefinition& tool) {
    return !names.contains(tool.name) && !names.contains(split_name(tool.name).space);
  });
  const bool is_required = text_of(member(allowed, "mode")) == "required";
  if (is_required && request.tools.empty()) return Treatment::refuse;
  request.tool_choice = is_required ? ToolChoice::required : ToolChoice::automatic;
  return Treatment::translated;
}

}  // namespace

void fit_tools(Translation& translation) {
  fit_tool_names(translation);
  for (ToolDefinition& tool : translation.request().tools) {
    if (tool.parameters && !tool.parameters->empty() && !make_root_an_object(*tool.parameters) &&
        tool.strict == true) {
      tool.strict = false;
      translation.leave_out("tools.strict");
    }
  }
}

void make_function_call(ToolCall& call) {
  if (const json::value* custom = member(call.extra, "custom")) {
    call.name = text_of(member(custom, "name"));
    call.arguments =
        to_json(json::value(json::object{{custom_input_name, text_of(member(custom, "input"))}}));
    call.extra = other_members(call.extra, {"type", "custom"});
  }
  if (const json::value* space = member(call.extra, "namespace")) {
    call.name = name_within(text_of(space), call.name);
    call.extra.erase("namespace");
  }
}

void renew_function_calls(std::span<Message> messages) {
  std::size_t count = 0;
  const auto latest_id = [&] { return "function_call_" + std::to_string(count); };
  for (Message& message : messages) {
    const json::value* call =
        message.role == Role::assistant ? member(message.extra, "function_call") : nullptr;
    if (const std::string_view name = text_of(member(call, "name")); !name.empty()) {
      ++count;
      message.tool_calls.emplace_back(latest_id(), std::string(name),
                                      std::string(text_of(member(call, "arguments"))));
      message.extra.erase("function_call");
    } else if (count > 0 && message.role.name() == "function") {
      message.role = Role::tool;
      message.tool_call_id = latest_id();
      message.name.clear();
    }
  }
}

Treatment take_tools(const json::value& tools, Translation& translation) {
  for (const json::value& tool : items_of(&tools)) {
    const std::string_view type = text_of(member(&tool, "type"));
    // Beside those of chat completions, a program's own tools are in the target's terms.
    if (!translation.is_served() && member(&tool, "function") == nullptr &&
        member(&tool, "custom") == nullptr) {
      array_in(translation.request().extra["tools"]).push_back(tool);
    } else if (!is_one_of(type, {"", "function"})) {
      translation.keeps(TranslationRule::tool, name_of_tool(tool), tool);
    } else if (add_function(tool, OwnTool::function, translation) == Treatment::needed) {
      return Treatment::needed;
    }
  }
  return tools.is_array() ? Treatment::translated : Treatment::needed;
}

Treatment take_functions(const json::value& functions, Translation& translation) {
  if (is_off(functions)) return Treatment::translated;
  translation.mends().has_old_functions = true;
  translation.request().parallel_tool_calls = false;
  return take_tools(functions, translation);
}

Treatment take_tool_choice(const json::value& choice, Translation& translation) {
  const std::string_view type = text_of(choice.is_object() ? member(&choice, "type") : &choice);
  if (type == "allowed_tools")
    return limit_tools(member(&choice, type) != nullptr ? member(&choice, type) : &choice,
                       translation);
  std::string name = chosen_name(choice, full_names_in(translation.request()));
  const auto mode = std::ranges::find(tool_choice_modes, type == "any" ? "required" : type);
  if (mode != tool_choice_modes.end()) {
    translation.request().tool_choice.emplace(
        static_cast<ToolChoice::Mode>(mode - tool_choice_modes.begin()));
  } else if (!name.empty() && is_one_of(type, {"", "function", "tool", "custom"})) {
    const bool stays_custom = type == "custom" && translation.target().api == Api::responses;
    if (stays_custom) {
      translation.request().extra["tool_choice"] = json::object{{"type", type}, {"name", name}};
    } else {
      translation.request().tool_choice = ToolChoice::function(std::move(name));
    }
  } else {
    return Treatment::refuse;
  }
  return Treatment::translated;
}

/// A call of such a tool has no value.
Treatment take_custom_tool(const json::value& tool, Translation& translation) {
  if (tool.is_null()) return Treatment::translated;
  const bool is_function = member(&tool, "input_schema") != nullptr;  // In Anthropic's words.
  return add_function(tool, is_function ? OwnTool::function : OwnTool::custom, translation);
}

Treatment take_namespace(const json::value& tool, Translation& translation) {
  constexpr std::size_t max_name_size = 256;  // Each member repeats it.
  const std::string_view space = text_of(member(&tool, "name"));
  if (space.empty() || space.size() > max_name_size) return Treatment::needed;
  std::vector<ToolDefinition>& functions = translation.request().tools;
  const std::size_t first = functions.size();
  for (const json::value& each : items_of(member(&tool, "tools"))) {
    const std::string_view type = text_of(member(&each, "type"));
    const OwnTool::Kind kind = type == "custom" ? OwnTool::custom : OwnTool::function;
    if (!is_one_of(type, {"", "function", "custom"}) ||
        add_function(each, kind, translation, space) == Treatment::needed)
      return Treatment::needed;
  }
  // It may be an MCP server's whole instructions, so the model reads it once.
  const std::string_view about = text_of(member(&tool, "description"));
  if (first < functions.size() && !about.empty()) {
    add_paragraph(functions[first].description,
                  "About the tools of " + std::string(space) + ": " + std::string(about));
  }
  return Treatment::translated;
}

bool runs_in_container(const json::object& shell) {
  return text_of(member(member(shell, "environment"), "type")).starts_with("container");
}

Treatment take_shell(const json::value& tool, Translation&) {
  const bool is_providers = tool.is_object() && runs_in_container(tool.get_object());
  return is_providers ? Treatment::optional : Treatment::needed;
}

Treatment take_tool_search(const json::value& tool, Translation& translation) {
  return is_run_by_caller(tool) ? add_function(tool, OwnTool::search, translation)
                                : Treatment::leave_out;
}

/// All tools are offered from the start, so the model needs only to hear of a change.
Treatment take_tool_reference(const json::value& block, Translation& translation) {
  const json::value* tool = member(&block, "tool");
  if (const json::value* definition = member(tool, "definition")) {
    if (take_tools(json::array(1, *definition), translation) == Treatment::needed)
      return Treatment::needed;
    tool = definition;
  }
  const std::string name(
      text_of(tool != nullptr ? member(tool, "name") : member(&block, "tool_name")));
  if (name.empty()) return Treatment::refuse;
  const bool is_removed = text_of(member(&block, "type")) == "tool_removal";
  translation.message().parts.push_back(ContentPart::text(
      "The tool \"" + name + (is_removed ? "\" is no longer available." : "\" is available.")));
  return Treatment::translated;
}

Treatment take_tool_search_call(const json::value& item, Translation& translation) {
  if (!is_run_by_caller(item)) return Treatment::leave_out;
  const json::value* arguments = member(&item, "arguments");
  translation.message().tool_calls.emplace_back(
      std::string(text_of(member(&item, "call_id"))), std::string(search_function),
      arguments != nullptr && arguments->is_object() ? to_json(*arguments) : "{}");
  return Treatment::translated;
}

Treatment take_added_tools(const json::value& item, Translation& translation) {
  const json::value* tools = member(&item, "tools");
  if (is_run_by_caller(item)) {
    std::string names;
    for (const json::value& tool : items_of(tools))
      names.append(names.empty() ? "" : ", ").append(text_of(member(&tool, "name")));
    translation.add_result(Message::tool(
        std::string(text_of(member(&item, "call_id"))),
        names.empty() ? "No tool was found." : "These tools are available: " + names));
  }
  return tools != nullptr ? take_tools(*tools, translation) : Treatment::translated;
}

}  // namespace cochat::wire
