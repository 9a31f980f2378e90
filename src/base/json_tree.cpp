#include "base/json_tree.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace cochat::inline base {

const JsonNode& JsonTree::add(const json::value& value) {
  begin({});
  push_value(value);
  return release();
}

void JsonTree::push_value(const json::value& value) {
  if (value.is_structured()) push_start();
  switch (value.kind()) {
    case json::kind::null:
      return push_null();
    case json::kind::bool_:
      return push_bool(value.get_bool());
    case json::kind::int64:
      return push_int64(value.get_int64());
    case json::kind::uint64:
      return push_uint64(value.get_uint64());
    case json::kind::double_:
      return push_double(value.get_double());
    case json::kind::string:
      return push_string(value.get_string());
    case json::kind::array:
      for (const json::value& item : value.get_array()) push_value(item);
      return push_array(value.get_array().size());
    case json::kind::object:
      for (const auto& [name, each] : value.get_object()) {
        push_key(name);
        push_value(each);
      }
      return push_object(value.get_object().size());
  }
}

[[gnu::noinline]] void JsonTree::push_chars(std::string_view part) {
  if (part.size() > static_cast<std::size_t>(chars_end_ - chars_top_)) {
    // The first block holds all of the source's strings, unless repairs lengthen them.
    const std::size_t size = std::max(source_.size(), 2 * (chars_top_ - chars_) + part.size());
    char* const block = static_cast<char*>(memory_.allocate(size, 1));
    chars_top_ = std::copy(chars_, chars_top_, block);
    chars_ = block;
    chars_end_ = block + size;
  }
  chars_top_ = std::ranges::copy(part, chars_top_).out;
}

[[gnu::noinline]] std::string_view JsonTree::finish_chars(std::string_view last_part) {
  push_chars(last_part);
  return {std::exchange(chars_, chars_top_), chars_top_};
}

void JsonTree::push_object(std::size_t size) {
  JsonNode& object = close(json::kind::object, size);
  std::uint32_t names = 0;
  for (const JsonNode& each : object.get_object()) {
    if (!each.is_null()) names |= JsonNode::bit_of(each.key());
  }
  object.names_ = names;
}

JsonNode& JsonTree::close(json::kind kind, std::size_t size) {
  top_ -= size;
  JsonNode& node = top_[-1];
  node.kind_ = kind;
  node.size_ = static_cast<std::uint32_t>(size);
  node.children_ = moved_nodes(top_, size, size);
  return node;
}

const JsonNode& JsonTree::release() { return *moved_nodes(--top_, 1, 1); }

JsonNode* JsonTree::moved_nodes(const JsonNode* first, std::size_t count, std::size_t room) {
  if (room == 0) return nullptr;
  auto* const block =
      static_cast<JsonNode*>(memory_.allocate(room * sizeof(JsonNode), alignof(JsonNode)));
  std::uninitialized_copy_n(first, count, block);
  return block;
}

[[gnu::noinline]] void JsonTree::grow_stack() {
  const std::size_t size = top_ - stack_;
  stack_ = moved_nodes(stack_, size, 2 * size);
  top_ = stack_ + size;
  stack_end_ = top_ + size;
}

}  // namespace cochat::inline base
