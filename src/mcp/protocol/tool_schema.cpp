#include "mcp/protocol/tool_schema.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>

#include "base/errors.hpp"
#include "base/json_access.hpp"
#include "mcp/protocol/subschemas.hpp"

namespace cochat::mcp {
namespace {

bool has_type(const json::object& schema, std::string_view name) {
  const json::value* type = member(schema, "type");
  return text_of(type) == name || std::ranges::any_of(items_of(type), [&](const json::value& each) {
           return text_of(&each) == name;
         });
}

void add_missing_items(json::object& schema) {
  if (has_type(schema, "array") && member(schema, "items") == nullptr)
    schema["items"].emplace_object();
  for_each_subschema(schema, [](auto, auto, json::object& inner) { add_missing_items(inner); });
}

/// Makes one object of a schema and all its branches.
class Flattener {
 public:
  using Required = std::set<std::string>;

  explicit Flattener(const json::object& root) : root_(root) {}

  /// Takes in the properties of `schema`, and returns those that it always requires.
  Required add(const json::value* schema) {
    if (schema == nullptr || !schema->is_object() || open_.contains(schema)) return {};
    // References can make a small schema stand for a huge one.
    if (++visits_ > 1000) throw reply_error("its schema has too many branches");
    open_.insert(schema);
    add_properties(member(schema, "properties"));
    Required required = add(resolve(text_of(member(schema, "$ref"))));
    for (const json::value& name : items_of(member(schema, "required")))
      required.emplace(text_of(&name));
    for (const json::value& branch : items_of(member(schema, "allOf")))
      required.merge(add(&branch));
    for (const char* keyword : {"oneOf", "anyOf"})
      required.merge(add_choice(member(schema, keyword)));
    open_.erase(schema);
    return required;
  }

  const json::value* root() const { return &root_; }

  /// A property that the branches describe in several ways may be any of them.
  json::object properties() const {
    json::object all;
    for (const auto& [name, forms] : forms_) {
      all[name] =
          forms.get_array().size() == 1 ? forms.get_array()[0] : json::object{{"anyOf", forms}};
    }
    return all;
  }

 private:
  Required add_choice(const json::value* branches) {
    std::optional<Required> common;
    for (const json::value& branch : items_of(branches)) {
      Required own = add(&branch);
      if (common)
        std::erase_if(own, [&](const std::string& name) { return !common->contains(name); });
      common = std::move(own);
    }
    return common.value_or(Required());
  }

  void add_properties(const json::value* properties) {
    if (properties == nullptr || !properties->is_object()) return;
    for (const auto& [name, form] : properties->get_object()) {
      json::array& known = array_in(forms_[name]);
      // What the root says of a property holds in every branch.
      const bool is_settled =
          open_.size() > 1 && member(member(&root_, "properties"), name) != nullptr;
      if (!is_settled && std::ranges::find(known, form) == known.end()) known.push_back(form);
    }
  }

  /// Only within the schema.
  const json::value* resolve(std::string_view reference) const {
    boost::system::error_code missing;
    return reference.starts_with("#/") ? root_.find_pointer(reference.substr(1), missing) : nullptr;
  }

  json::value root_;
  json::object forms_;  // A list for each property.
  std::set<const json::value*> open_;
  int visits_ = 0;
};

constexpr std::array branch_keywords{"oneOf", "anyOf", "allOf"};

/// Points each reference into the root's branches at their copy. Returns whether there was one.
bool redirect_references(json::object& schema) {
  const std::string reference(text_of(member(schema, "$ref")));
  bool has_any = std::ranges::any_of(branch_keywords, [&](const std::string& keyword) {
    return reference.starts_with("#/" + keyword + '/');
  });
  if (has_any) schema["$ref"] = "#/$defs/root-branches" + reference.substr(1);
  for_each_subschema(
      schema, [&](auto, auto, json::object& inner) { has_any |= redirect_references(inner); });
  return has_any;
}

void flatten(json::object& schema) {
  if (redirect_references(schema)) {
    json::object copy;
    for (const char* keyword : branch_keywords) {
      if (const json::value* branches = member(schema, keyword)) copy[keyword] = *branches;
    }
    object_in(schema["$defs"])["root-branches"] = std::move(copy);
  }
  Flattener flattener(schema);
  const Flattener::Required required = flattener.add(flattener.root());
  schema["properties"] = flattener.properties();
  for (const char* keyword : branch_keywords) schema.erase(keyword);
  schema.erase("required");
  if (!required.empty()) schema["required"] = json::array(required.begin(), required.end());
}

}  // namespace

json::object schema_for_model(json::object schema) {
  if (member(schema, "type") != nullptr && !has_type(schema, "object"))
    throw reply_error("its inputSchema is not that of an object");
  schema["type"] = "object";
  if (std::ranges::any_of(branch_keywords, [&](const char* each) { return schema.contains(each); }))
    flatten(schema);
  object_in(schema["properties"]);
  if (const json::value* required = schema.if_contains("required");
      required && !required->is_array())
    schema.erase("required");
  add_missing_items(schema);
  return schema;
}

}  // namespace cochat::mcp
