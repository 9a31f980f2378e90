#include "wire/request/tool_forms.hpp"

#include <algorithm>
#include <cochat/json.hpp>
#include <map>

#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "wire/request/schema_root.hpp"
#include "wire/request/settings.hpp"

namespace cochat::wire {
namespace {

constexpr std::string_view search_function = "tool_search";

/// The type of a server tool may change with its version, and its name does not.
std::string_view name_of_tool(const json::value& tool) {
  const std::string_view type = text_of(member(&tool, "type"));
  const std::string_view name = text_of(member(&tool, "name"));
  return type.find_first_of("0123456789") != type.npos && !name.empty() ? name : type;
}

/// The object that has a function's name, whether `tool` nests it or not.
const json::value* function_in(const json::value& tool) {
  const json::value* nested = member(&tool, "function");
  return nested != nullptr ? nested : &tool;
}

/// Returns whether it is a function.
bool add_function(const json::value& tool, std::string_view name, Translation& translation) {
  const json::value* function = function_in(tool);
  const json::value* schema = member(function, "parameters");
  if (schema == nullptr) schema = member(function, "input_schema");
  if (name.empty() || (schema != nullptr && !schema->is_object())) return false;
  ToolDefinition definition;
  definition.name = name;
  definition.description = text_of(member(function, "description"));
  if (schema != nullptr) definition.parameters.emplace(schema->get_object(), json::storage_ptr());
  for (const json::value* holder : {&tool, function}) {
    for (const auto& [key, value] : holder->get_object()) {
      if (key == "strict" && value.is_bool()) definition.strict = value.get_bool();
      const bool is_read = is_one_of(key, {"type", "function", "name", "description", "parameters",
                                           "input_schema", "strict", "execution"});
      if (!is_read && !value.is_null() && !is_off(value))
        translation.leave_out("tools." + std::string(key));
    }
  }
  translation.add_tool(std::move(definition));
  return true;
}

/// A name of at most 64 characters, with both ends of `name` and a hash of all of it.
std::string substitute_name(std::string name) {
  const std::string hash = std::to_string(stable_hash(name) % 10'000'000'000);
  std::ranges::replace_if(name, std::not_fn(is_name_letter), '_');
  if (name.size() > 53) name.replace(20, name.size() - 52, "_");
  return name + '_' + hash;
}

bool is_run_by_caller(const json::value& value) {
  return text_of(member(&value, "execution")) == "client";
}

/// Leaves only the functions that `allowed` names.
Treatment limit_tools(const json::value* allowed, Translation& translation) {
  ChatRequest& request = translation.request();
  std::set<std::string_view> names;
  for (const json::value& tool : items_of(member(allowed, "tools"))) {
    const std::string_view name = text_of(member(function_in(tool), "name"));
    names.insert(name.empty() ? name_of_tool(tool) : name);
  }
  std::erase_if(request.tools,
                [&](const ToolDefinition& tool) { return !names.contains(tool.name); });
  const bool is_required = text_of(member(allowed, "mode")) == "required";
  if (is_required && request.tools.empty()) return Treatment::refuse;
  request.tool_choice = is_required ? ToolChoice::required : ToolChoice::automatic;
  return Treatment::translated;
}

}  // namespace

void fit_tools(Translation& translation) {
  ChatRequest& request = translation.request();
  const auto fit = [&](std::string& name) {
    const Dialect& target = translation.target();
    const bool starts_badly = !target.takes_leading_digit && name.find_first_of("0123456789-") == 0;
    if (!starts_badly && name.size() <= target.max_tool_name_size &&
        std::ranges::all_of(name, is_name_letter))
      return;
    const std::string own = std::exchange(name, substitute_name((starts_badly ? "_" : "") + name));
    translation.mends().tool_names[name] = own;
  };
  for (ToolDefinition& tool : request.tools) {
    fit(tool.name);
    if (tool.parameters && !tool.parameters->empty() && !make_root_an_object(*tool.parameters) &&
        tool.strict == true) {
      tool.strict = false;
      translation.leave_out("tools.strict");
    }
  }
  if (request.tool_choice) fit(request.tool_choice->name);
  for (Message& message : request.messages) {
    for (ToolCall& call : message.tool_calls) fit(call.name);
  }
}

void move_results_to_calls(std::vector<Message>& messages) {
  // Where each message belongs, and where it is. Most results are of the message before them.
  std::vector<std::pair<std::size_t, std::size_t>> places;
  std::map<std::string_view, std::size_t> callers;
  for (const Message& message : messages) {
    const std::size_t index = places.size();
    for (const ToolCall& call : message.tool_calls) callers[call.id] = index;
    const auto caller =
        message.role == Role::tool ? callers.find(message.tool_call_id) : callers.end();
    places.emplace_back(caller != callers.end() ? caller->second : index, index);
  }
  if (std::ranges::is_sorted(places)) return;
  std::ranges::sort(places);
  std::vector<Message> before = std::exchange(messages, {});
  for (const auto& [place, index] : places) messages.push_back(std::move(before[index]));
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
    } else if (!add_function(tool, text_of(member(function_in(tool), "name")), translation)) {
      return Treatment::refuse;
    }
  }
  return tools.is_array() ? Treatment::translated : Treatment::refuse;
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
  const std::string_view name = text_of(member(function_in(choice), "name"));
  const auto* mode = std::ranges::find(tool_choice_modes, type == "any" ? "required" : type);
  if (mode != tool_choice_modes.end()) {
    translation.request().tool_choice.emplace(
        static_cast<ToolChoice::Mode>(mode - tool_choice_modes.begin()));
  } else if (!name.empty() && is_one_of(type, {"", "function", "tool"})) {
    translation.request().tool_choice = ToolChoice::function(std::string(name));
  } else {
    return Treatment::refuse;
  }
  return Treatment::translated;
}

Treatment take_tool_search(const json::value& tool, Translation& translation) {
  if (!is_run_by_caller(tool)) return Treatment::leave_out;
  AnswerMends& mends = translation.mends();
  mends.tool_search = mends.tool_names[std::string(search_function)] = search_function;
  return add_function(tool, search_function, translation) ? Treatment::translated
                                                          : Treatment::refuse;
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
