#include "wire/request/tool_names.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace cochat::wire {
namespace {

constexpr char space_end = '\0';

/// OpenAI's models know plain functions as the namespace "functions", and so do their prompts.
std::string plain_name(const OwnTool& tool) {
  if (is_one_of(tool.space, {"", "functions"})) return tool.name;
  return tool.space + (tool.space.ends_with("__") ? "" : "__") + tool.name;
}

/// A name of at most 64 characters, with both ends of `name` and a hash of all of it.
std::string substitute_name(std::string name) {
  const std::string hash = std::to_string(stable_hash(name) % 10'000'000'000);
  std::ranges::replace_if(name, std::not_fn(is_name_letter), '_');
  if (name.size() > 53) name.replace(20, name.size() - 52, "_");
  return name + '_' + hash;
}

bool starts_badly(std::string_view name, const Dialect& target) {
  return !target.takes_leading_digit && name.substr(0, 1).find_first_of("0123456789-") == 0;
}

bool is_spelled_for(std::string_view name, const Dialect& target) {
  return !starts_badly(name, target) && std::ranges::all_of(name, is_name_letter);
}

/// Calls `visit` with the names of the functions, of the chosen one, and of earlier calls.
template <class Visit>
void each_name(ChatRequest& request, Visit visit) {
  for (ToolDefinition& tool : request.tools) visit(tool.name);
  if (request.tool_choice) visit(request.tool_choice->name);
  for (Message& message : request.messages) {
    for (ToolCall& call : message.tool_calls) visit(call.name);
  }
}

/// Whether all are plain functions whose names the target takes.
bool all_fit(Translation& translation) {
  const Dialect& target = translation.target();
  bool all = true;
  each_name(translation.request(), [&](const std::string& name) {
    all = all && name.size() <= target.max_tool_name_size && is_spelled_for(name, target) &&
          translation.kind_of_tool(name) == OwnTool::function;
  });
  return all;
}

}  // namespace

std::string name_within(std::string_view space, std::string_view name) {
  return space.empty() ? std::string(name) : (std::string(space) + space_end).append(name);
}

OwnTool split_name(const std::string& name) {
  const std::size_t end = name.find(space_end);
  return end == name.npos ? OwnTool{name} : OwnTool{name.substr(end + 1), name.substr(0, end)};
}

void fit_tool_names(Translation& translation) {
  if (all_fit(translation)) return;
  ChatRequest& request = translation.request();
  const Dialect& target = translation.target();
  std::map<std::string, std::size_t> uses;
  for (const ToolDefinition& tool : request.tools) ++uses[plain_name(split_name(tool.name))];
  const auto name_to_send = [&](const std::string& name) {
    const OwnTool tool = split_name(name);
    const std::string plain = plain_name(tool);
    const bool fits = tool.space.empty() ? plain.size() <= target.max_tool_name_size
                                         : plain.size() <= 64 && uses[plain] <= 1;
    return fits && is_spelled_for(plain, target)
               ? plain
               : substitute_name((starts_badly(plain, target) ? "_" : "") + name);
  };
  OwnTools& owns = translation.mends().tools;
  each_name(request, [&](std::string& name) {
    OwnTool own = split_name(name);
    own.kind = translation.kind_of_tool(name);
    name = name_to_send(name);
    owns.try_emplace(name, std::move(own));
  });
  std::erase_if(owns, [](const auto& each) { return each.second == OwnTool{each.first}; });
}

}  // namespace cochat::wire
