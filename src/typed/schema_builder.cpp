#include <algorithm>
#include <cochat/detail/schema_builder.hpp>
#include <string>
#include <utility>

#include "base/json_access.hpp"

namespace cochat::detail {
namespace {

constexpr std::string_view definition_prefix = "#/$defs/";

std::string definition_name(std::ptrdiff_t index) { return "type" + std::to_string(index + 1); }

json::object with_member(json::object object, std::string_view key, json::value value) {
  object[key] = std::move(value);
  return object;
}

json::object reference_to(std::ptrdiff_t index) {
  const std::string target = std::string(definition_prefix) + definition_name(index);
  return with_member({}, "$ref", json::value(target));
}

json::object only_option(json::object first) {
  json::array options;
  options.emplace_back(std::move(first));
  return SchemaBuilder::any_of(std::move(options));
}

void prefix_references(json::value& part, std::string_view prefix) {
  if (json::array* items = part.if_array()) {
    for (json::value& item : *items) prefix_references(item, prefix);
  } else if (json::object* members = part.if_object()) {
    for (json::key_value_pair& each : *members) {
      json::string* target = each.key() == "$ref" ? each.value().if_string() : nullptr;
      if (target != nullptr && target->starts_with(definition_prefix)) {
        target->insert(definition_prefix.size(), prefix);
      }
      prefix_references(each.value(), prefix);
    }
  }
}

}  // namespace

json::object SchemaBuilder::of_type(std::string_view type) {
  return with_member({}, "type", json::value(type));
}

json::object SchemaBuilder::one_of(std::span<const std::string_view> names) {
  json::array values;
  for (const std::string_view name : names) values.emplace_back(name);
  return with_member(of_type("string"), "enum", std::move(values));
}

json::object SchemaBuilder::array_of(json::object item) {
  return with_member(of_type("array"), "items", std::move(item));
}

json::object SchemaBuilder::array_of(json::object item, std::size_t size) {
  return with_member(with_member(array_of(std::move(item)), "minItems", size), "maxItems", size);
}

json::object SchemaBuilder::map_of(json::object key, json::object value) {
  json::object schema = of_type("object");
  if (key.contains("enum")) schema["propertyNames"] = std::move(key);
  return with_member(std::move(schema), "additionalProperties", std::move(value));
}

json::object SchemaBuilder::any_of(json::array options) {
  return with_member({}, "anyOf", std::move(options));
}

json::object SchemaBuilder::embed(json::object schema) {
  if (!schema.contains("$defs")) return schema;
  const std::string prefix = "own" + std::to_string(definitions_.size() + 1) + "_";
  json::value whole(std::move(schema));
  prefix_references(whole, prefix);
  for (json::key_value_pair& each : whole.at("$defs").as_object()) {
    definitions_[prefix + std::string(each.key())] = std::move(each.value());
  }
  whole.get_object().erase("$defs");
  return std::move(whole.get_object());
}

json::object SchemaBuilder::or_null(json::object schema) {
  json::object either = only_option(std::move(schema));
  either["anyOf"].get_array().emplace_back(of_type("null"));
  return either;
}

std::optional<json::object> SchemaBuilder::open(const std::type_info& type) {
  const auto is_it = [&](const std::type_info* other) { return *other == type; };
  const std::ptrdiff_t index = std::ranges::find_if(recursive_, is_it) - recursive_.begin();
  if (index == std::ssize(recursive_)) {
    if (std::ranges::none_of(open_, is_it, &OpenStruct::type)) {
      open_.push_back({&type, {}});
      return std::nullopt;
    }
    recursive_.push_back(&type);
  }
  return reference_to(index);
}

void SchemaBuilder::add_field(std::string_view name, std::string_view description,
                              json::object schema) {
  if (!description.empty()) {
    // Strict mode allows no keyword beside a reference.
    if (schema.contains("$ref")) schema = only_option(std::move(schema));
    schema["description"] = description;
  }
  open_.back().properties[name] = std::move(schema);
}

json::object SchemaBuilder::close() {
  OpenStruct done = std::move(open_.back());
  open_.pop_back();
  json::array required;
  for (const auto& property : done.properties) required.emplace_back(property.key());
  json::object schema = of_type("object");
  schema["properties"] = std::move(done.properties);
  if (!required.empty()) schema["required"] = std::move(required);  // Groq refuses an empty one.
  schema["additionalProperties"] = false;

  const auto is_it = [&](const std::type_info* other) { return *other == *done.type; };
  const std::ptrdiff_t index = std::ranges::find_if(recursive_, is_it) - recursive_.begin();
  if (index == std::ssize(recursive_)) return schema;
  definitions_[definition_name(index)] = schema;
  return open_.empty() ? schema : reference_to(index);  // The root must be an object itself.
}

json::object SchemaBuilder::finish(json::object root) {
  if (!definitions_.empty()) root["$defs"] = std::move(definitions_);
  return root;
}

}  // namespace cochat::detail
