#pragma once

#include "wire/request/translation.hpp"

namespace cochat::wire {

// Tools, their calls and their results in another dialect's terms.

/// Gives the request's functions the names and the roots of schemas that the target takes.
void fit_tools(Translation& translation);

/// Makes a call of a custom tool, or of one in a namespace, that of the function in its place.
void make_function_call(ToolCall& call);

/// Turns each `function_call` of chat completions, and its result, into those of a tool.
void renew_function_calls(std::span<Message> messages);

/// Whether the provider runs a shell, by that tool or a call of it.
bool runs_in_container(const json::object& shell);

// The functions of rules.
Treatment take_tools(const json::value& tools, Translation& translation);
Treatment take_functions(const json::value& functions, Translation& translation);
Treatment take_tool_choice(const json::value& choice, Translation& translation);
Treatment take_custom_tool(const json::value& tool, Translation& translation);
Treatment take_namespace(const json::value& tool, Translation& translation);
Treatment take_shell(const json::value& tool, Translation& translation);
Treatment take_tool_search(const json::value& tool, Translation& translation);
Treatment take_tool_reference(const json::value& block, Translation& translation);
Treatment take_tool_search_call(const json::value& item, Translation& translation);
Treatment take_added_tools(const json::value& item, Translation& translation);

}  // namespace cochat::wire
