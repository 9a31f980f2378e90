#include "values/json_schema.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/hash.hpp"
#include "base/json_access.hpp"
#include "base/json_writer.hpp"

namespace cochat::values {
namespace {

bool has_type(const json::value& value, std::string_view type) {
  // Schemas for Gemini have their types in capitals.
  const auto is = [type](std::string_view name) { return equal_in_any_case(type, name); };
  if (const auto number = number_of(&value))
    return is("number") || (is("integer") && *number == std::floor(*number));
  return is(value.is_bool() ? "boolean" : std::string_view(to_string(value.kind())));
}

std::uint64_t hash_of_value(const json::value& value) {
  return ContentHash().add_json(value).value();
}

/// What the keywords "min..." and "max..." of `unit` count in `value`, if they are about it.
std::optional<double> size_in(const json::value& value, std::string_view unit) {
  if (unit == "imum") return number_of(&value);
  if (unit == "Items" && value.is_array()) return value.get_array().size();
  if (unit == "Properties" && value.is_object()) return value.get_object().size();
  if (unit != "Length" || !value.is_string()) return std::nullopt;
  return std::ranges::count_if(value.get_string(), [](char c) { return (c & 0xC0) != 0x80; });
}

/// Whether `value` breaks a keyword that has no schema in it.
bool breaks(const json::value& value, std::string_view keyword, const json::value& rule) {
  const auto is_type = [&](const json::value& type) { return has_type(value, text_of(&type)); };
  if (keyword == "type") return !is_type(rule) && std::ranges::none_of(items_of(&rule), is_type);
  if (keyword == "const") return hash_of_value(rule) != hash_of_value(value);
  if (keyword == "enum") {
    const std::span<const json::value> allowed = items_of(&rule);
    return std::ranges::find(allowed, hash_of_value(value), hash_of_value) == allowed.end();
  }
  if (keyword == "uniqueItems" && rule == true) {
    std::set<std::uint64_t> seen;
    return std::ranges::any_of(items_of(&value), [&](const json::value& item) {
      return !seen.insert(hash_of_value(item)).second;
    });
  }
  const std::optional<double> bound = number_of(&rule);
  if (!bound) return false;
  if (keyword.starts_with("min"))
    return size_in(value, keyword.substr(3)).value_or(*bound) < *bound;
  if (keyword.starts_with("max"))
    return size_in(value, keyword.substr(3)).value_or(*bound) > *bound;
  const std::optional<double> number = number_of(&value);
  if (!number) return false;
  if (keyword == "multipleOf") return std::abs(std::remainder(*number / *bound, 1)) > 1e-6;
  return keyword == "exclusiveMinimum" ? *number <= *bound
                                       : keyword == "exclusiveMaximum" && *number >= *bound;
}

/// Whether all that `keyword` asks of a value, if anything, is checked here.
bool is_followed(std::string_view keyword) {
  return is_one_of(keyword, {"type",
                             "const",
                             "enum",
                             "required",
                             "uniqueItems",
                             "multipleOf",
                             "minimum",
                             "maximum",
                             "exclusiveMinimum",
                             "exclusiveMaximum",
                             "minLength",
                             "maxLength",
                             "minItems",
                             "maxItems",
                             "minProperties",
                             "maxProperties",
                             "properties",
                             "additionalProperties",
                             "items",
                             "prefixItems",
                             "allOf",
                             "anyOf",
                             "oneOf",
                             "not",
                             "title",
                             "description",
                             "default",
                             "examples"});
}

/// Each flaw starts with the path from the value that was checked.
class SchemaCheck {
 public:
  explicit SchemaCheck(const json::value& root) : root_(&root) {}

  bool has_given_up() const noexcept { return steps_left_ < 0; }

  std::string flaw(const json::value& value, const json::value& schema, int depth) {
    if (depth > 256) steps_left_ = -1;
    if (schema == false) return ": is not allowed";
    if (!schema.is_object()) return "";
    // OpenAPI's way to allow null, which Gemini follows.
    if (value.is_null() && is_true(member(&schema, "nullable"))) return "";
    for (const auto& [keyword, rule] : schema.get_object()) {
      steps_left_ -= 1 + std::ssize(items_of(&rule)) + std::ssize(items_of(&value)) +
                     std::ssize(text_of(&value)) / 64;
      if (has_given_up()) return "";
      if (!is_followed(keyword) && (keyword != "$ref" || !referred_schema(schema, *root_)))
        ++doubts_;
      if (breaks(value, keyword, rule) || breaks_union(value, keyword, rule, depth)) {
        std::string text;
        append_json_value(text, rule);
        return ": breaks \"" + std::string(keyword) + "\": " + excerpt(text);
      }
    }
    return flaw_inside(value, schema, depth + 1);
  }

 private:
  bool breaks_union(const json::value& value, std::string_view keyword, const json::value& rule,
                    int depth) {
    const auto fits = [&](const json::value& option) {
      return flaw(value, option, depth + 1).empty();
    };
    if (keyword == "anyOf") return std::ranges::none_of(items_of(&rule), fits);
    // Here a fit can fail the value, so it must not rest on a keyword that was not checked.
    const std::int64_t doubts_before = doubts_;
    if (keyword == "not") return rule.is_object() && fits(rule) && doubts_ == doubts_before;
    if (keyword != "oneOf") return false;
    const auto count = std::ranges::count_if(items_of(&rule), fits);
    return count == 0 || (count > 1 && doubts_ == doubts_before);
  }

  std::string flaw_inside(const json::value& value, const json::value& schema, int depth) {
    std::string found;
    if (const json::value* target = referred_schema(schema, *root_))
      found = flaw(value, *target, depth);
    for (const json::value& part : items_of(member(&schema, "allOf"))) {
      if (found.empty()) found = flaw(value, part, depth);
    }
    // Older drafts have this list in `items`.
    std::span<const json::value> leading = items_of(member(&schema, "prefixItems"));
    if (leading.empty()) leading = items_of(member(&schema, "items"));
    for (std::size_t i = 0; found.empty() && i < items_of(&value).size(); ++i) {
      const json::value* own = i < leading.size() ? &leading[i] : member(&schema, "items");
      if (own != nullptr) found = flaw(value.at(i), *own, depth);
      if (!found.empty()) found.insert(0, '[' + std::to_string(i) + ']');
    }
    return found.empty() && value.is_object() ? flaw_in_members(value.get_object(), schema, depth)
                                              : found;
  }

  std::string flaw_in_members(const json::object& members, const json::value& schema, int depth) {
    for (const json::value& name : items_of(member(&schema, "required"))) {
      if (!members.contains(text_of(&name))) return '.' + excerpt(text_of(&name)) + ": is required";
    }
    const json::value* listed = member(&schema, "properties");
    const json::value* others = member(&schema, "patternProperties") != nullptr
                                    ? nullptr
                                    : member(&schema, "additionalProperties");
    steps_left_ -= std::ssize(members);
    for (const auto& [name, value] : members) {
      const json::value* own = listed != nullptr && listed->is_object()
                                   ? listed->get_object().if_contains(name)
                                   : nullptr;
      if (own == nullptr) own = others;
      const std::string found = own != nullptr ? flaw(value, *own, depth) : "";
      if (!found.empty()) return '.' + excerpt(name) + found;
    }
    return "";
  }

  const json::value* root_;
  std::int64_t steps_left_ = 2'000'000;
  std::int64_t doubts_ = 0;  // How many keywords were passed over.
};

}  // namespace

const json::value* referred_schema(const json::value& schema, const json::value& root) {
  const std::string_view target = text_of(member(&schema, "$ref"));
  boost::system::error_code missing;
  return target.starts_with('#') ? root.find_pointer(target.substr(1), missing) : nullptr;
}

void describe(json::object& schema, std::string_view label, const json::value& value) {
  std::string text(text_of(member(schema, "description")));
  append_json_value(text.append(text.empty() ? "" : "\n\n").append(label), value);
  schema["description"] = text;
}

std::string misfit(const json::value& value, const json::value& schema) {
  SchemaCheck check(schema);
  const std::string flaw = check.flaw(value, schema, 0);
  return flaw.empty() || check.has_given_up() ? "" : '$' + flaw;
}

}  // namespace cochat::values
