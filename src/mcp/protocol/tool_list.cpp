#include "mcp/protocol/tool_list.hpp"

#include <algorithm>
#include <map>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "mcp/protocol/tool_schema.hpp"

namespace cochat::mcp {

std::optional<std::string> ToolList::add_page(Incoming page) {
  bytes_ += page.bytes;
  if (bytes_ > max_bytes_) throw limit_error("the list of tools", "message_bytes", max_bytes_);
  json::value& entries = page.body["tools"];
  if (!entries.is_array() && !entries.is_null()) throw reply_error("its tools are not a list");
  for (json::value& entry : array_in(entries)) add_tool(entry);
  time_to_live =
      std::min(time_to_live, std::chrono::milliseconds(std::max<std::int64_t>(
                                 integer_of(member(page.body, "ttlMs")).value_or(0), 0)));

  const json::value* next = member(page.body, "nextCursor");
  if (next == nullptr || !next->is_string() || !cursors_.emplace(text_of(next)).second)
    return std::nullopt;
  if (cursors_.size() >= max_pages_)
    throw limit_error("the list of tools", "max_pages", max_pages_);
  return std::string(text_of(next));
}

void ToolList::add_tool(json::value& entry) {
  const auto tool = std::make_shared<ListedTool>();
  tool->name = text_of(member(&entry, "name"));
  try {
    if (tool->name.empty()) throw reply_error("it has no name");
    if (names_.contains(tool->name)) return;
    if (text_of(member(member(&entry, "execution"), "taskSupport")) == "required")
      throw reply_error("it runs only as a task");
    const json::value* schema = member(&entry, "inputSchema");
    if (schema == nullptr || !schema->is_object())
      throw reply_error("it has no inputSchema object");
    tool->schema = schema_for_model(schema->get_object());
    if (mirrors_headers_) tool->headers = MirroredHeaders(schema->get_object());
  } catch (const Error& flaw) {
    constexpr std::size_t max_warnings = 100;
    if (warnings.size() < max_warnings)
      warnings.insert("the tool \"" + excerpt(tool->name) + "\" is left out, since " + flaw.what());
    return;
  }
  tool->description = text_of(member(&entry, "description"));
  if (tool->description.empty()) tool->description = text_of(member(&entry, "title"));
  tool->server = server_;
  tool->json = std::move(entry.get_object());
  names_.insert(tool->name);
  tools_.push_back(tool);
}

ListedTools ToolList::take(const ListedTools& earlier) {
  std::map<std::string_view, std::size_t> places;
  for (const auto& tool : earlier) places.emplace(tool->name, places.size());
  for (const auto& tool : tools_) places.emplace(tool->name, places.size());
  std::ranges::sort(tools_, {}, [&](const auto& tool) { return places.at(tool->name); });
  return std::move(tools_);
}

}  // namespace cochat::mcp
