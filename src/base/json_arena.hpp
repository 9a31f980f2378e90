#pragma once

#include <boost/container/pmr/memory_resource.hpp>
#include <boost/json/storage_ptr.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "base/namespaces.hpp"

namespace cochat::inline base {

/// Storage for JSON that is freed all at once, and must outlive its values. A plain copy of a value
/// is in the same storage, so one that is to last names its own. Unlike Boost's monotonic resource,
/// it knows its size and takes little more than it needs.
class JsonArena final : public boost::container::pmr::memory_resource,
                        public std::enable_shared_from_this<JsonArena> {
 public:
  explicit JsonArena(json::storage_ptr upstream = {}) noexcept : upstream_(std::move(upstream)) {}
  JsonArena(const JsonArena&) = delete;
  JsonArena& operator=(const JsonArena&) = delete;
  ~JsonArena() override;

  /// The arena that `storage` is, which a `shared_ptr` must own, or null.
  static std::shared_ptr<const JsonArena> of(const json::storage_ptr& storage);

  /// Lets any thread use it from now on, though slowly.
  void share() noexcept;
  /// The bytes that it has taken before it was shared.
  std::size_t size() const noexcept { return size_; }

 private:
  struct Block;

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void*, std::size_t, std::size_t) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  void* allocate_in_new_block(std::size_t bytes);

  json::storage_ptr upstream_;
  Block* last_ = nullptr;
  char* next_ = nullptr;
  std::size_t room_ = 0;  // After `next_`. A shared arena has none.
  std::size_t size_ = 0;
  bool is_shared_ = false;
  std::mutex mutex_;  // For `last_`.
};

}  // namespace cochat::inline base

template <>
struct boost::json::is_deallocate_trivial<cochat::JsonArena> : std::true_type {};
