#include "values/source.hpp"

#include <utility>

#include "values/view.hpp"

namespace cochat::values {

std::vector<ToolDefinition> copy_of(const std::vector<ToolDefinition>& tools,
                                    const json::storage_ptr& storage) {
  std::vector<ToolDefinition> copies;
  copies.reserve(tools.size());
  for (const auto& [name, description, parameters, strict] : tools) {
    ToolDefinition& copy = copies.emplace_back();
    copy.name = name;
    copy.description = description;
    if (parameters) copy.parameters.emplace(*parameters, storage);
    copy.strict = strict;
  }
  return copies;
}

ChatRequest bare_settings_of(ChatRequest& request) {
  std::vector<ToolDefinition> tools = std::exchange(request.tools, {});
  ChatRequest settings = without_messages(request);
  request.tools = std::move(tools);
  return settings;
}

}  // namespace cochat::values
