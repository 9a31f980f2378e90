#include "wire/request/settings.hpp"

#include <algorithm>

#include "base/json_access.hpp"
#include "base/json_parser.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire {
namespace {

/// Returns whether they are of a kind that merges.
bool merge_extra(json::value& held, const json::value& extra, bool replaces, Names merged) {
  if (held.kind() != extra.kind() || !held.is_structured()) return false;
  if (held.is_object()) {
    for (const auto& [name, value] : extra.get_object()) {
      const auto [place, is_new] = held.get_object().emplace(name, value);
      if (is_new ||
          (is_one_of(name, merged) && merge_extra(place->value(), value, replaces, merged)))
        continue;
      if (replaces) place->value() = value;
    }
    return true;
  }
  json::array& items = held.get_array();
  const std::ptrdiff_t own = std::ssize(items);
  for (const json::value& item : extra.get_array()) {
    if (std::count(items.begin(), items.begin() + own, item) == 0) items.push_back(item);
  }
  return true;
}

}  // namespace

json::object take_schema(ToolDefinition& tool) {
  json::object schema = std::move(tool.parameters).value_or(json::object());
  if (!schema.empty()) return schema;
  schema = {{"type", "object"}, {"properties", json::object()}};
  if (tool.strict == true) schema["additionalProperties"] = false;
  return schema;
}

std::optional<std::string_view> arguments_as_object(std::string_view arguments) {
  if (trimmed(arguments).empty()) return "{}";
  const ParsedJson parsed = parse_leniently(arguments, Limits().json_depth);
  return parsed.value.is_object() && !parsed.was_repaired ? std::optional(arguments) : std::nullopt;
}

void add_extra(json::object& body, json::object&& extra, Names merged) {
  for (auto& [name, value] : extra) {
    json::value& held = body[name];
    if (!is_one_of(name, merged) || !merge_extra(held, value, true, merged))
      held = std::move(value);
  }
}

void add_defaults(json::object& body, const Dialect& dialect, const RequestStyle& style,
                  Names merged) {
  for (const auto& [name, value] : style.extra_body) {
    if (!sends_default(name, value, dialect, style)) continue;
    if (!is_one_of(name, merged) || !merge_extra(body[name], value, false, merged)) {
      set_default(body, name, value);
    }
  }
}

std::string_view nearest_effort(std::int64_t budget) noexcept {
  const auto distance = [&](const BudgetStep& step) { return std::abs(step.tokens - budget); };
  return std::ranges::min_element(budget_steps, {}, distance)->effort;
}

}  // namespace cochat::wire
