#include "wire/request/schema_root.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "base/memory.hpp"
#include "values/json_schema.hpp"

namespace cochat::wire {
namespace {

using NameSet = std::set<std::string_view>;

/// Gathers the properties of a schema and of its branches.
class RootMerger {
 public:
  explicit RootMerger(const json::value& root)
      : root_(&root), steps_left_(static_cast<std::ptrdiff_t>(weight_of(root))) {}

  /// Returns the names that `schema` requires.
  NameSet add(const json::value& schema, int depth) {
    NameSet required;
    steps_left_ -= static_cast<std::ptrdiff_t>(weight_of(schema) / 32 + 1);
    if (depth > 8 || steps_left_ < 0) return required;  // References may go round in a circle.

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
      json::array all = std::move(forms.get_array());
      if (all.size() > 1 && !of_root_.contains(name)) {
        forms = json::object{{"anyOf", std::move(all)}};
        continue;
      }
      // What the root says of a property holds in every branch, and the rest only in some.
      forms = all.front();
      all.erase(all.begin());
      if (!all.empty())
        values::describe(object_in(forms), "Its forms in the alternatives are ", std::move(all));
    }
    return std::move(forms_);
  }

 private:
  void add_property(std::string_view name, const json::value& form, bool is_of_root) {
    if (is_of_root) of_root_.insert(name);
    if (seen_.insert(ContentHash().add_text(name).add_json(form).value()).second)
      array_in(forms_[name]).push_back(form);
  }

  const json::value* root_;
  json::object forms_;  // A list for each property.
  NameSet of_root_;
  std::set<std::uint64_t> seen_;  // Hashes of a name and a form.
  std::ptrdiff_t steps_left_;     // Shared references can multiply the work.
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
