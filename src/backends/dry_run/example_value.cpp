#include "backends/dry_run/example_value.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/json_access.hpp"

namespace cochat::dry_run {
namespace {

double number_member(const json::object& schema, std::string_view name, double fallback) {
  constexpr double largest = 1e15;
  const json::value* member = schema.if_contains(name);
  // Draft 4 of JSON Schema has booleans for the exclusive bounds.
  if (member == nullptr || member->is_bool()) return fallback;
  if (!member->is_number()) {
    throw request_error("the schema's " + std::string(name) + " must be a number");
  }
  return std::clamp(member->to_number<double>(), -largest, largest);
}

json::value example_number(const json::object& schema, bool is_integer) {
  const double step = number_member(schema, "multipleOf", is_integer ? 1 : 0);
  const double above = number_member(schema, "exclusiveMinimum", -HUGE_VAL);
  const double below = number_member(schema, "exclusiveMaximum", HUGE_VAL);
  const double margin = step > 0 ? step / 2 : std::min(1.0, (below - above) / 2);
  const double least = std::max(number_member(schema, "minimum", -HUGE_VAL), above + margin);
  const double most = std::min(number_member(schema, "maximum", HUGE_VAL), below - margin);
  double number = std::max(least, std::min(1.0, most));
  if (step > 1e-9) {
    number = std::ceil(number / step) * step;
    if (number > most) number -= step;
  }
  if (number == std::floor(number)) return static_cast<std::int64_t>(number);
  return number;
}

/// Each function gives nothing where a value would have to contain itself.
class ExampleMaker {
 public:
  ExampleMaker(const json::object& root, std::string_view text) : root_(root), text_(text) {}

  std::optional<json::value> make(const json::value* schema) {
    spend(1);
    if (schema == nullptr || !schema->is_object()) return json::value(nullptr);
    if (open_.size() == max_depth || std::ranges::count(open_, schema) != 0) return std::nullopt;
    open_.push_back(schema);
    std::optional<json::value> value = make(schema->get_object());
    open_.pop_back();
    return value;
  }

  const json::value& root() const { return root_; }

 private:
  static constexpr std::size_t max_depth = 64;

  template <class Size>
  void spend(Size bytes) {
    budget_ -= static_cast<double>(bytes);
    if (budget_ < 0) throw request_error("the schema is too large to fill");
  }

  /// Counts what is read of the schema, which may be the same part for each item of an array.
  void look_through(std::size_t size) { spend(static_cast<double>(size) / 64); }

  json::value copy(const json::value& value) {
    spend(to_json(value).size());
    return value;
  }

  std::optional<json::value> make(const json::object& schema) {
    if (const json::value* constant = schema.if_contains("const")) return copy(*constant);
    for (const char* keyword : {"enum", "examples"}) {
      if (const auto given = items_of(member(schema, keyword)); !given.empty())
        return copy(given[0]);
    }
    if (const std::string_view target = base::text_of(member(schema, "$ref"));
        target.starts_with('#')) {
      look_through(target.size());
      boost::system::error_code missing;
      return make(root_.find_pointer(target.substr(1), missing));
    }
    for (const char* keyword : {"anyOf", "oneOf", "allOf"}) {
      for (const json::value& option : items_of(member(schema, keyword))) {
        if (std::optional<json::value> value = make(&option)) return value;
      }
      if (schema.contains(keyword)) return std::nullopt;
    }
    for (const json::value& type : items_of(member(schema, "type"))) {
      look_through(1);
      if (!type.is_string()) continue;
      if (std::optional<json::value> value = make(schema, type.get_string())) return value;
    }
    return make(schema, base::text_of(member(schema, "type")));
  }

  std::optional<json::value> make(const json::object& schema, std::string_view type) {
    if (type == "null") return json::value(nullptr);
    if (type == "boolean") return json::value(true);
    if (type == "integer" || type == "number")
      return copy(example_number(schema, type == "integer"));
    if (type == "string") return json::value(make_string(schema));
    if (type == "array") return make_array(schema);
    return make_object(schema);
  }

  std::string make_string(const json::object& schema) {
    static constexpr std::array<std::pair<std::string_view, const char*>, 6> formats{{
        {"date-time", "2000-01-01T00:00:00Z"},
        {"date", "2000-01-01"},
        {"time", "00:00:00Z"},
        {"email", "name@example.com"},
        {"uri", "https://example.com/"},
        {"uuid", "00000000-0000-4000-8000-000000000000"},
    }};
    for (const auto& [format, example] : formats) {
      if (format != base::text_of(member(schema, "format"))) continue;
      spend(std::string_view(example).size());
      return example;
    }
    const double least = number_member(schema, "minLength", 0);
    const double most = number_member(schema, "maxLength", HUGE_VAL);
    spend(std::max(least, static_cast<double>(text_.size())));
    if (least <= 1 && static_cast<double>(text_.size()) <= most) return std::string(text_);
    return std::string(static_cast<std::size_t>(std::max(0.0, least)), 'x');
  }

  std::optional<json::value> make_array(const json::object& schema) {
    const double least = number_member(schema, "minItems", 0);
    const double count = std::max(least, std::min(1.0, number_member(schema, "maxItems", 1)));
    json::array items;
    while (static_cast<double>(items.size()) < count) {
      std::optional<json::value> item = make(schema.if_contains("items"));
      if (!item && least > 0) return std::nullopt;
      if (!item) break;
      items.push_back(std::move(*item));
    }
    return json::value(std::move(items));
  }

  std::optional<json::value> make_object(const json::object& schema) {
    json::object members;
    const json::value* properties = schema.if_contains("properties");
    if (properties == nullptr || !properties->is_object()) return make_map(schema);
    const auto required = items_of(member(schema, "required"));
    for (const json::key_value_pair& property : properties->get_object()) {
      spend(property.key().size());
      if (std::optional<json::value> value = make(&property.value())) {
        members[property.key()] = std::move(*value);
        continue;
      }
      look_through(required.size());
      if (std::count(required.begin(), required.end(), json::value(property.key())) != 0) {
        return std::nullopt;
      }
    }
    return json::value(std::move(members));
  }

  json::value make_map(const json::object& schema) {
    json::object members;
    const json::value* values = schema.if_contains("additionalProperties");
    if (values == nullptr || !values->is_object() || number_member(schema, "maxProperties", 1) < 1)
      return members;
    const json::value* names = schema.if_contains("propertyNames");
    const std::optional<json::value> key =
        names != nullptr ? make(names) : copy(json::value(text_));
    std::optional<json::value> value = make(values);
    if (key && key->is_string() && value) members[key->get_string()] = std::move(*value);
    return members;
  }

  json::value root_;
  std::string_view text_;
  std::vector<const json::value*> open_;
  // In bytes, roughly. References can multiply a short schema without bound.
  double budget_ = 65536;
};

}  // namespace

json::value example_value(const json::object& schema, std::string_view text) {
  ExampleMaker maker(schema, text);
  std::optional<json::value> value = maker.make(&maker.root());
  if (!value) throw request_error("the schema has no value that ends");
  return std::move(*value);
}

}  // namespace cochat::dry_run
