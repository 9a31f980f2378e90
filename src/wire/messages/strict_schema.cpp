#include <algorithm>

#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/json_schema.hpp"
#include "wire/messages/request.hpp"

namespace cochat::wire::messages {
namespace {

/// Whether Anthropic's strict mode refuses a keyword that has no schema in it, or none that it
/// follows.
bool is_refused(std::string_view keyword, const json::value& value) {
  if (keyword == "minItems") return number_of(&value).value_or(0) > 1;
  if (keyword == "format") {
    return !is_one_of(text_of(&value), {"date-time", "time", "date", "duration", "email",
                                        "hostname", "uri", "ipv4", "ipv6", "uuid"});
  }
  return is_one_of(keyword,
                   {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
                    "minLength", "maxLength", "maxItems", "uniqueItems", "minProperties",
                    "maxProperties", "not", "discriminator", "prefixItems"});
}

/// Calls `visit` with each schema directly inside `schema`, which may be const.
template <class Object, class Visit>
void visit_parts(Object& schema, Visit visit) {
  for (auto& each : schema) {
    auto& value = each.value();
    if (each.key() == "items") visit(value);
    if (value.is_array() && is_one_of(each.key(), {"anyOf", "oneOf", "allOf"}))
      std::ranges::for_each(value.get_array(), visit);
    if (value.is_object() && is_one_of(each.key(), {"properties", "$defs", "definitions"})) {
      for (auto& named : value.get_object()) visit(named.value());
    }
  }
}

/// Moves the properties of the parts of an `allOf` to `schema`. Closed by themselves, they would
/// rule each other out. Returns whether it did.
bool join_objects(json::object& schema) {
  const auto is_plain_object = [](const json::value& part) {
    const json::value* listed = member(&part, "properties");
    return listed != nullptr && listed->is_object() &&
           other_members(part.get_object(),
                         {"type", "properties", "required", "title", "description"})
               .empty();
  };
  const auto listed_parts = items_of(member(schema, "allOf"));
  if (listed_parts.empty() || !std::ranges::all_of(listed_parts, is_plain_object)) return false;
  const json::value parts = std::move(schema.at("allOf"));
  schema.erase("allOf");
  schema["type"] = "object";
  for (const json::value& part : items_of(&parts)) {
    for (const auto& [name, form] : part.at("properties").get_object())
      object_in(schema["properties"]).emplace(name, form);
    for (const json::value& name : items_of(member(&part, "required")))
      array_in(schema["required"]).push_back(name);
  }
  return true;
}

/// What Anthropic limits in all the strict schemas of a request together.
struct StrictTotals {
  bool is_allowed() const noexcept { return tools <= 20 && optionals <= 24 && unions <= 16; }

  void add(const json::value& schema) {
    if (!schema.is_object()) return;
    const json::value* type = member(&schema, "type");
    const json::value* listed = member(&schema, "properties");
    if (member(&schema, "anyOf") != nullptr || !items_of(type).empty()) ++unions;
    if (listed != nullptr && listed->is_object())
      optionals +=
          listed->get_object().size() -
          std::min(listed->get_object().size(), items_of(member(&schema, "required")).size());
    visit_parts(schema.get_object(), [this](const json::value& part) { add(part); });
  }

  std::size_t tools = 0;
  std::size_t optionals = 0;
  std::size_t unions = 0;
};

/// Walks a schema through its references. A recursive one ends at the bound on depth.
class SchemaWalk {
 public:
  explicit SchemaWalk(const json::value& root)
      : root_(&root), steps_left_(static_cast<std::ptrdiff_t>(weight_of(root))) {}

  bool fits(const json::value& schema, int depth) {
    steps_left_ -= 1 + (schema.is_object() ? std::ssize(schema.get_object()) : 0);
    if (depth > 64 || steps_left_ < 0) return false;
    if (!schema.is_object()) return true;
    const json::object& keywords = schema.get_object();
    const json::value* others = member(keywords, "additionalProperties");
    const bool is_open = others != nullptr ? *others != false : keywords.contains("properties");
    bool does_fit = !is_open && !keywords.contains("oneOf") &&
                    std::ranges::none_of(keywords, [](const auto& each) {
                      return is_refused(each.key(), each.value());
                    });
    if (does_fit && keywords.contains("$ref")) {
      const json::value* target = values::referred_schema(schema, *root_);
      does_fit = target != nullptr && fits(*target, depth + 1);
    }
    visit_parts(keywords,
                [&](const json::value& part) { does_fit = does_fit && fits(part, depth + 1); });
    return does_fit;
  }

 private:
  const json::value* root_;
  std::ptrdiff_t steps_left_;  // References that share targets can multiply the work at each level.
};

}  // namespace

bool fit_strict_tools(ChatRequest& request, bool allows_any) {
  if (std::ranges::count(request.tools, true, &ToolDefinition::strict) == 0) return true;
  StrictTotals totals;
  if (request.response_format) totals.add(request.response_format->schema);
  bool has_all = true;
  for (ToolDefinition& tool : request.tools) {
    if (tool.strict != true) continue;
    const json::value schema = tool.parameters.value_or(json::object());
    StrictTotals with_tool = totals;
    ++with_tool.tools;
    with_tool.add(schema);
    // A `Tool` asks for it by OpenAI's rules, and checks its arguments itself.
    if (allows_any && with_tool.is_allowed() && SchemaWalk(schema).fits(schema, 0)) {
      totals = with_tool;
    } else {
      tool.strict.reset();
      has_all = false;
    }
  }
  return has_all;
}

bool fit_to_strict_mode(json::object& schema) {
  bool is_looser = join_objects(schema);
  json::object moved;
  for (const auto& [keyword, value] : schema) {
    if (is_refused(keyword, value) || (keyword == "items" && schema.contains("prefixItems")))
      moved[keyword] = value;
  }
  for (const auto& each : moved) schema.erase(each.key());
  is_looser = is_looser || !moved.empty();
  if (!moved.empty()) values::describe(schema, "It must also fit ", std::move(moved));
  if (schema.contains("oneOf") && !schema.contains("anyOf")) {
    json::value branches = std::move(schema.at("oneOf"));
    schema.erase("oneOf");
    schema["anyOf"] = std::move(branches);
    is_looser = true;
  }
  if (schema.contains("properties")) schema["additionalProperties"] = false;
  visit_parts(schema, [&](json::value& part) {
    if (part.is_object() && fit_to_strict_mode(part.get_object())) is_looser = true;
  });
  return is_looser;
}

}  // namespace cochat::wire::messages
