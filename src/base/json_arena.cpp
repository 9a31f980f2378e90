#include "base/json_arena.hpp"

#include <algorithm>
#include <boost/json/value.hpp>
#include <new>

namespace cochat::inline base {

/// No part of a value needs more alignment than the value.
struct alignas(json::value) JsonArena::Block {
  Block* before;
  std::size_t size;  ///< Of what follows it.
};

JsonArena::~JsonArena() {
  while (last_ != nullptr) {
    Block* const block = std::exchange(last_, last_->before);
    upstream_->deallocate(block, sizeof(Block) + block->size);
  }
}

std::shared_ptr<const JsonArena> JsonArena::of(const json::storage_ptr& storage) {
  const auto* arena = dynamic_cast<const JsonArena*>(storage.get());
  return arena != nullptr ? arena->shared_from_this() : nullptr;
}

void JsonArena::share() noexcept {
  is_shared_ = true;
  room_ = 0;
}

void* JsonArena::do_allocate(std::size_t bytes, std::size_t) {
  bytes = (bytes + alignof(Block) - 1) / alignof(Block) * alignof(Block);
  if (bytes >= room_) return allocate_in_new_block(bytes);
  room_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

/// A large part gets a block to itself, so that the room of the present one is not lost.
[[gnu::noinline]] void* JsonArena::allocate_in_new_block(std::size_t bytes) {
  const std::size_t usual = std::clamp<std::size_t>(size_ / 4, 1 << 10, 64 << 10);
  const bool is_alone = is_shared_ || bytes > usual / 4;
  const std::size_t size = is_alone ? bytes : usual;
  const std::lock_guard lock(mutex_);
  last_ = new (upstream_->allocate(sizeof(Block) + size)) Block{last_, size};
  if (!is_shared_) size_ += sizeof(Block) + size;
  char* const part = reinterpret_cast<char*>(last_ + 1);
  if (is_alone) return part;
  next_ = part + bytes;
  room_ = size - bytes;
  return part;
}

}  // namespace cochat::inline base
