#include "base/json_node.hpp"

#include <algorithm>
#include <cochat/json.hpp>

namespace cochat::inline base {
namespace {

std::span<const JsonNode> members_in(const JsonNode& value) noexcept {
  return value.is_object() ? value.get_object() : std::span<const JsonNode>();
}

}  // namespace

const JsonNode* JsonNode::find(std::string_view name) const noexcept {
  if (!is_object()) return nullptr;
  for (const JsonNode* each = children_ + size_; each != children_;) {
    if (is_same_name((--each)->key(), name)) return each;
  }
  return nullptr;
}

[[gnu::flatten]] const JsonNode* JsonNode::find_unless_null(std::string_view name) const noexcept {
  const JsonNode* found = find(name);
  return found != nullptr && !found->is_null() ? found : nullptr;
}

json::value JsonNode::copy(const json::storage_ptr& storage) const {
  if (is_string()) return json::value(get_string(), storage);
  if (is_bool()) return json::value(get_bool(), storage);
  if (is_int64()) return json::value(get_int64(), storage);
  if (is_uint64()) return json::value(get_uint64(), storage);
  if (is_double()) return json::value(get_double(), storage);
  json::value whole(storage);
  if (is_array()) {
    json::array& items = whole.emplace_array();
    items.reserve(size_);
    for (const JsonNode& item : get_array()) items.push_back(item.copy(storage));
  } else if (is_object()) {
    json::object& members = whole.emplace_object();
    members.reserve(size_);
    for (const JsonNode& each : get_object())
      members.insert_or_assign(each.key(), each.copy(storage));
  }
  return whole;
}

std::string json_of(const JsonNode& value) { return to_json(value.copy()); }

bool has_other_members(const JsonNode& object, Names modelled) noexcept {
  return std::ranges::any_of(members_in(object), [&](const JsonNode& each) {
    return !each.is_null() && !is_one_of(each.key(), modelled);
  });
}

void add_other_members(json::object& others, const JsonNode& object, Names modelled) {
  for (const JsonNode& each : members_in(object)) {
    if (each.is_null()) {
      if (!others.empty()) others.erase(each.key());
    } else if (!is_one_of(each.key(), modelled)) {
      if (others.empty()) others.reserve(4);
      others.insert_or_assign(each.key(), each.copy());
    }
  }
}

bool is_copy(const JsonNode& node, const json::value& value) noexcept {
  if (node.kind() != value.kind()) return false;
  switch (node.kind()) {
    case json::kind::null:
      break;
    case json::kind::bool_:
      return node.get_bool() == value.get_bool();
    case json::kind::int64:
      return node.get_int64() == value.get_int64();
    case json::kind::uint64:
      return node.get_uint64() == value.get_uint64();
    case json::kind::double_:
      return node.get_double() == value.get_double();
    case json::kind::string:
      return node.get_string() == std::string_view(value.get_string());
    case json::kind::array:
      return std::ranges::equal(node.get_array(), value.get_array(), is_copy);
    case json::kind::object:
      return std::ranges::equal(node.get_object(), value.get_object(),
                                [](const JsonNode& a, const auto& b) {
                                  return is_same_name(a.key(), b.key()) && is_copy(a, b.value());
                                });
  }
  return true;
}

json::object other_members(const JsonNode& object, Names modelled) {
  json::object others;
  add_other_members(others, object, modelled);
  return others;
}

}  // namespace cochat::inline base
