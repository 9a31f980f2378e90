#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/namespaces.hpp"

namespace cochat::inline base {

/// The memory that one stream uses for each chunk. With many slow streams none of it stays in the
/// processor's cache, and each object holds the address of the next. To ask for all of it at once
/// saves much of that waiting. It is only a hint, so it may be out of date.
///
/// Each item is the address of a cache line plus how many follow in a row, and the last is 0.
using Footprint = std::unique_ptr<std::uintptr_t[]>;

void prefetch(const Footprint& footprint) noexcept;
/// Asks only for what `prefetch()` will read itself.
void prefetch_list(const Footprint& footprint) noexcept;

/// While it lives, it gathers a footprint from the notes that this thread makes.
class Survey {
 public:
  Survey() noexcept;
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey();

  static Survey* current() noexcept { return innermost; }

  /// It takes at most the first KiB.
  void add(std::uintptr_t start, std::size_t size) noexcept;
  Footprint footprint() const;

 private:
  static inline constinit thread_local Survey* innermost = nullptr;

  Survey* outer_;
  std::size_t count_ = 0;
  std::array<std::uintptr_t, 256> lines_;  // Only what was written is read.
};

/// Notes that each chunk uses the `size` bytes from `start` on, and so many `before` it. It reads
/// none of them.
inline void note_bytes(const void* start, std::size_t size, std::size_t before = 0) noexcept {
  if (Survey::current() == nullptr || start == nullptr) [[likely]]
    return;
  Survey::current()->add(reinterpret_cast<std::uintptr_t>(start) - before, before + size);
}

/// The same for whole objects.
template <class... Objects>
void note_use(const Objects&... objects) noexcept {
  if (Survey::current() != nullptr) [[unlikely]]
    (note_bytes(&objects, sizeof objects), ...);
}

/// The same for the members of one object from `first` to `last`.
template <class Last>
void note_members(const auto& first, const Last& last) noexcept {
  note_bytes(static_cast<const void*>(&first), reinterpret_cast<std::uintptr_t>(&last + 1) -
                                                   reinterpret_cast<std::uintptr_t>(&first));
}

/// The same for what strings or vectors hold.
void note_items(const auto&... ranges) noexcept {
  if (Survey::current() != nullptr) [[unlikely]]
    (note_bytes(ranges.data(), ranges.size() * sizeof *ranges.data()), ...);
}

/// The same for the start of an object from `std::make_shared()`, with its counts.
inline void note_shared(const void* object, std::size_t size) noexcept {
  note_bytes(object, size, 16);
}

/// The same for a coroutine's first variable, before which GCC keeps where it is suspended.
void note_first_local(const auto& variable) noexcept {
  note_bytes(&variable, sizeof variable, sizeof(void*));
}

}  // namespace cochat::inline base
