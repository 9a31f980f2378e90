#include "base/memory.hpp"

#include <new>

#include "base/json_node.hpp"

namespace cochat::inline base {
namespace {

/// What the allocator adds to a block, roughly.
constexpr std::size_t block_overhead = 24;

const json::value* value_of(const json::key_value_pair& member) noexcept { return &member.value(); }
const JsonNode* value_of(const JsonNode& member) noexcept { return &member; }

std::size_t weight_of_members(const auto& members, std::size_t per_item) noexcept {
  std::size_t bytes = 0;
  for (const auto& each : members)
    bytes += 2 * block_overhead + each.key().size() + weight_of(*value_of(each), per_item);
  return bytes;
}

std::size_t weight_of_value(const auto& value, std::size_t per_item) noexcept {
  constexpr std::size_t own = sizeof(json::value);
  if (value.is_string()) return own + value.get_string().size();
  if (value.is_object()) return own + weight_of_members(value.get_object(), per_item);
  if (!value.is_array()) return own;
  std::size_t bytes = own + block_overhead;
  for (const auto& item : value.get_array())
    bytes += weight_of(item, per_item) + (item.is_object() ? per_item : 0);
  return bytes;
}

}  // namespace

void* ChargedResource::do_allocate(std::size_t bytes, std::size_t) {
  account_->take(bytes + block_overhead);
  void* const block = ::operator new(bytes, std::nothrow);
  if (block != nullptr) return block;
  account_->give_back(bytes + block_overhead);
  throw std::bad_alloc();
}

void ChargedResource::do_deallocate(void* block, std::size_t bytes, std::size_t) {
  ::operator delete(block);
  account_->give_back(bytes + block_overhead);
}

std::size_t weight_of(const json::value& value, std::size_t per_item) noexcept {
  return weight_of_value(value, per_item);
}

std::size_t weight_of(const JsonNode& value, std::size_t per_item) noexcept {
  return weight_of_value(value, per_item);
}

std::size_t weight_of(const json::object& object, std::size_t per_item) noexcept {
  return weight_of_members(object, per_item);
}

}  // namespace cochat::inline base
