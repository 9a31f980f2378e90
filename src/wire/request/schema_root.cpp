#include "wire/request/schema_root.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/json_access.hpp"
#include "values/json_schema.hpp"

namespace cochat::wire {
namespace {

using NameSet = std::set<std::string_view>;

/// Gathers the properties of a schema and of its branches.
class RootMerger {
 public:
  explicit RootMerger(const json::value& root) : root_(&root) {}

  /// Returns the names that `schema` requires.
  NameSet add(const json::value& schema, int depth) {
    NameSet required;
    if (depth > 8 || --steps_left_ < 0) return required;  // References may go round in a circle.
    for (const json::value& name : items_of(member(&schema, "required")))
      required.insert(text_of(&name));
    if (const json::value* listed = member(&schema, "properties");
        listed != nullptr && listed->is_object()) {
      for (const auto& [name, form] : listed->get_object()) add_property(name, form, depth == 0);
    }
    if (const json::value* target = values::referred_schema(schema, *root_))
      required.merge(add(*target, depth + 1));
    for (const json::value& part : items_of(member(&schema, "allOf")))
      required.merge(add(part, depth + 1));
    for (const std::string_view keyword : {"anyOf", "oneOf"}) {
      const std::span<const json::value> branches = items_of(member(&schema, keyword));
      std::map<std::string_view, std::size_t> counts;
      for (const json::value& branch : branches) {
        for (const std::string_view name : add(branch, depth + 1)) {
          if (++counts[name] == branches.size()) required.insert(name);
        }
      }
    }
    return required;
  }

  json::object take_properties() {
    for (auto& [name, forms] : forms_) {
      forms =
          forms.get_array().size() == 1 ? json::value(forms.at(0)) : json::object{{"anyOf", forms}};
    }
    return std::move(forms_);
  }

 private:
  /// What the root says of a property holds in every branch.
  void add_property(std::string_view name, const json::value& form, bool is_of_root) {
    if (is_of_root) of_root_.insert(name);
    json::array& forms = array_in(forms_[name]);
    if ((is_of_root || !of_root_.contains(name)) && std::ranges::count(forms, form) == 0)
      forms.push_back(form);
  }

  const json::value* root_;
  json::object forms_;  // A list for each property.
  NameSet of_root_;
  int steps_left_ = 256;
};

}  // namespace

bool make_root_an_object(json::object& schema) {
  const Names branches{"anyOf", "oneOf", "allOf", "$ref"};
  const bool has_branches =
      std::ranges::any_of(branches, [&](std::string_view name) { return schema.contains(name); });
  if (has_branches) {
    const json::value root = schema;
    RootMerger merger(root);
    json::array required;
    for (const std::string_view name : merger.add(root, 0)) required.emplace_back(name);
    for (const std::string_view name : branches) schema.erase(name);
    schema["properties"] = merger.take_properties();
    schema.erase("required");
    if (!required.empty()) schema["required"] = std::move(required);
  }
  schema["type"] = "object";
  object_in(schema["properties"]);
  return !has_branches;
}

}  // namespace cochat::wire
