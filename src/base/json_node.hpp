#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace cochat::inline base {

/// A value in a `JsonTree`. It is read as a `json::value` is, and with the functions of
/// json_access.hpp. An object keeps every member, and the last of a name counts.
class JsonNode {
 public:
  json::kind kind() const noexcept { return kind_; }
  bool is_null() const noexcept { return kind_ == json::kind::null; }
  bool is_bool() const noexcept { return kind_ == json::kind::bool_; }
  bool is_int64() const noexcept { return kind_ == json::kind::int64; }
  bool is_uint64() const noexcept { return kind_ == json::kind::uint64; }
  bool is_double() const noexcept { return kind_ == json::kind::double_; }
  bool is_number() const noexcept { return is_int64() || is_uint64() || is_double(); }
  bool is_string() const noexcept { return kind_ == json::kind::string; }
  bool is_array() const noexcept { return kind_ == json::kind::array; }
  bool is_object() const noexcept { return kind_ == json::kind::object; }
  bool is_structured() const noexcept { return is_array() || is_object(); }

  bool get_bool() const noexcept { return integer_ != 0; }
  std::int64_t get_int64() const noexcept { return integer_; }
  std::uint64_t get_uint64() const noexcept { return static_cast<std::uint64_t>(integer_); }
  double get_double() const noexcept { return real_; }
  std::string_view get_string() const noexcept { return {text_, size_}; }
  std::span<const JsonNode> get_array() const noexcept { return {children_, size_}; }
  std::span<const JsonNode> get_object() const noexcept { return {children_, size_}; }

  /// The name of a member.
  std::string_view key() const noexcept { return {key_, key_size_}; }

  /// The member `name` of an object, even if it is null.
  const JsonNode* find(std::string_view name) const noexcept;

  /// A copy that outlives the tree.
  json::value copy(const json::storage_ptr& storage = {}) const;

 private:
  friend class JsonTree;
  friend inline const JsonNode* member(const JsonNode& value, std::string_view name) noexcept;

  const JsonNode* find_unless_null(std::string_view name) const noexcept;

  static constexpr std::uint32_t bit_of(std::string_view name) noexcept {
    return name.empty() ? 1 : std::uint32_t{1} << (name.size() + name.front()) % 32;
  }

  const char* key_;
  union {
    std::int64_t integer_;
    double real_;
    const char* text_;
    const JsonNode* children_;
  };
  std::uint32_t key_size_;
  std::uint32_t size_;
  std::uint32_t names_;  // The bits of the members that are not null.
  json::kind kind_;
};

/// The member `name` of `value`. Null if that is no object, or the member is absent or null.
/// Decoders ask for many more members than an event has, and most absent ones cost a test of a bit.
[[gnu::always_inline]] inline const JsonNode* member(const JsonNode& value,
                                                     std::string_view name) noexcept {
  return (value.names_ & JsonNode::bit_of(name)) != 0 ? value.find_unless_null(name) : nullptr;
}
[[gnu::always_inline]] inline const JsonNode* member(const JsonNode* value,
                                                     std::string_view name) noexcept {
  return value != nullptr ? member(*value, name) : nullptr;
}

/// `to_json()` of its copy.
std::string json_of(const JsonNode& value);

/// Whether it has members that are neither null nor `modelled`.
bool has_other_members(const JsonNode& object, Names modelled) noexcept;
/// Copies of those members.
json::object other_members(const JsonNode& object, Names modelled);
/// Adds such copies to `others`.
void add_other_members(json::object& others, const JsonNode& object, Names modelled);

/// Whether `value` is what `node.copy()` gives. It is false if a name is repeated.
bool is_copy(const JsonNode& node, const json::value& value) noexcept;

}  // namespace cochat::inline base
