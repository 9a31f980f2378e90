#pragma once

#include <boost/json/value.hpp>
#include <cmath>
#include <cochat/json.hpp>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/json_node.hpp"
#include "base/text.hpp"

namespace cochat::inline base {

/// The member `name` of `value`. Null if that is no object, or the member is absent or null.
inline const json::value* member(const json::object& object, std::string_view name) noexcept {
  // An event's objects are small, and most names are told apart by their size alone.
  for (const json::key_value_pair& each : object) {
    if (is_same_name(each.key(), name)) return each.value().is_null() ? nullptr : &each.value();
  }
  return nullptr;
}
inline const json::value* member(const json::value* value, std::string_view name) noexcept {
  return value != nullptr && value->is_object() ? member(value->get_object(), name) : nullptr;
}

/// Either kind of JSON value.
template <class Value>
concept AnyJson = std::same_as<Value, json::value> || std::same_as<Value, JsonNode>;

/// The text of a string, and empty for anything else.
std::string_view text_of(const AnyJson auto* value) noexcept {
  return value != nullptr && value->is_string() ? std::string_view(value->get_string()) : "";
}

bool is_true(const AnyJson auto* value) noexcept {
  return value != nullptr && value->is_bool() && value->get_bool();
}

/// The items of an array, and none for anything else.
template <AnyJson Value>
std::span<const Value> items_of(const Value* value) noexcept {
  if (value == nullptr || !value->is_array()) return {};
  return {value->get_array().data(), value->get_array().size()};
}

/// `value`, which first becomes an empty one if it is anything else.
inline json::array& array_in(json::value& value) {
  return value.is_array() ? value.get_array() : value.emplace_array();
}
inline json::object& object_in(json::value& value) {
  return value.is_object() ? value.get_object() : value.emplace_object();
}

std::optional<double> number_of(const AnyJson auto* value) noexcept {
  if (value == nullptr) return std::nullopt;
  if (value->is_int64()) return static_cast<double>(value->get_int64());
  if (value->is_uint64()) return static_cast<double>(value->get_uint64());
  if (value->is_double()) return value->get_double();
  return std::nullopt;
}

/// A number that fits 64 bits, rounded.
std::optional<std::int64_t> integer_of(const AnyJson auto* value) noexcept {
  if (value != nullptr && value->is_int64()) return value->get_int64();
  const std::optional<double> number = number_of(value);
  if (!number || !(std::abs(*number) < 9e18)) return std::nullopt;
  return std::llround(*number);
}

/// The members that are neither null nor `modelled`, in storage of their own.
inline json::object other_members(const json::object& object, Names modelled) {
  json::object others;
  for (const auto& [name, value] : object) {
    if (value.is_null() || is_one_of(name, modelled)) continue;
    if (others.empty()) others.reserve(4);
    others.emplace(name, value);
  }
  return others;
}
json::object other_members(const std::same_as<json::value> auto& object, Names modelled) {
  return other_members(object.get_object(), modelled);
}

inline json::value copy_of(const json::value& value) {
  return json::value(value, json::storage_ptr());
}
inline json::value copy_of(const JsonNode& value) { return value.copy(); }

/// A string's text, or the JSON of any other value. Gateways that parse each token send a number, a
/// boolean or an object for a text.
std::string as_text(const AnyJson auto* value) {
  return value == nullptr || value->is_string() ? std::string(text_of(value))
                                                : to_json(copy_of(*value));
}

/// Puts the other members of the object `parent[name]`, if it has any, in `extra[name]`.
void keep_nested(json::object& extra, const auto& parent, std::string_view name, Names modelled) {
  const auto* nested = member(parent, name);
  if (nested == nullptr || !nested->is_object()) return;
  json::object others = other_members(*nested, modelled);
  if (!others.empty()) extra[name] = std::move(others);
}

}  // namespace cochat::inline base
