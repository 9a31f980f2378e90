#pragma once

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <cstddef>
#include <string_view>

#include "base/json_node.hpp"

namespace cochat::inline base {

/// JSON that is only read, and soon dropped, as a reply's is. Its strings lie in the text that it
/// was parsed from unless they have escapes, so it is several times quicker to make than a
/// `json::value`. Its nodes live as long as it and that text do.
class JsonTree {
 public:
  /// What does not fit in the object itself comes from `heap`.
  explicit JsonTree(const json::storage_ptr& heap = {})
      : memory_(first_memory_.data(), first_memory_.size(), heap) {}
  JsonTree(const JsonTree&) = delete;
  JsonTree& operator=(const JsonTree&) = delete;

  /// Adds a copy of `value`.
  const JsonNode& add(const json::value& value);

  // A parser builds a value with these, as it would with a `json::value_stack`.

  /// Strings that lie in `source` are not copied.
  void begin(std::string_view source) noexcept { source_ = source; }
  void push_null() { push(json::kind::null); }
  void push_bool(bool value) { push(json::kind::bool_).integer_ = value ? 1 : 0; }
  void push_int64(std::int64_t value) { push(json::kind::int64).integer_ = value; }
  void push_uint64(std::uint64_t value) {
    push(json::kind::uint64).integer_ = static_cast<std::int64_t>(value);
  }
  void push_double(double value) { push(json::kind::double_).real_ = value; }
  void push_chars(std::string_view part);
  void push_key(std::string_view last_part) { key_ = kept(last_part); }
  void push_string(std::string_view last_part) {
    const std::string_view text = kept(last_part);
    JsonNode& node = push(json::kind::string);
    node.text_ = text.data();
    node.size_ = static_cast<std::uint32_t>(text.size());
  }
  /// Comes before the items or members, which a `json::value_stack` does not need.
  void push_start() { push(json::kind::null); }
  void push_array(std::size_t size) { close(json::kind::array, size); }
  void push_object(std::size_t size);
  const JsonNode& release();

 private:
  JsonNode& push(json::kind kind) {
    if (top_ == stack_end_) grow_stack();
    JsonNode& node = *top_++;
    node.key_ = key_.data();
    node.key_size_ = static_cast<std::uint32_t>(key_.size());
    node.names_ = 0;
    node.kind_ = kind;
    return node;
  }

  std::string_view kept(std::string_view last_part) {
    const bool is_in_source = reinterpret_cast<std::uintptr_t>(last_part.data()) -
                                  reinterpret_cast<std::uintptr_t>(source_.data()) <
                              source_.size();
    return is_in_source ? last_part : finish_chars(last_part);
  }

  std::string_view finish_chars(std::string_view last_part);
  JsonNode& close(json::kind kind, std::size_t size);
  JsonNode* moved_nodes(const JsonNode* first, std::size_t count, std::size_t room);
  void grow_stack();
  void push_value(const json::value& value);

  // Neither is cleared: only what was written is read.
  std::array<unsigned char, 3072> first_memory_;
  std::array<JsonNode, 48> first_stack_;
  json::monotonic_resource memory_;

  std::string_view source_;
  std::string_view key_;  // That of the next value, if it is a member.
  // The values whose array or object is still open.
  JsonNode* stack_ = first_stack_.data();
  JsonNode* top_ = stack_;
  JsonNode* stack_end_ = stack_ + first_stack_.size();
  // The start of a string that is being copied, its end so far, and the end of the room for it.
  char* chars_ = nullptr;
  char* chars_top_ = nullptr;
  char* chars_end_ = nullptr;
};

}  // namespace cochat::inline base
