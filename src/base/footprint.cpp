#include "base/footprint.hpp"

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "platform/processor.hpp"

namespace cochat::inline base {
namespace {

constexpr std::uintptr_t line_size = 64;

constexpr std::uintptr_t line_of(std::uintptr_t address) { return address - address % line_size; }
constexpr std::uintptr_t end_of_run(std::uintptr_t run) {
  return line_of(run) + run % line_size * line_size;
}

void prefetch_lines(std::uintptr_t start, std::uintptr_t end) noexcept {
  for (std::uintptr_t line = start; line != end; line += line_size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is read through it.
    platform::prefetch(reinterpret_cast<const void*>(line));
    std::atomic_signal_fence(std::memory_order_seq_cst);  // GCC drops a loop that only prefetches.
  }
}

}  // namespace

void prefetch(const Footprint& footprint) noexcept {
  for (const std::uintptr_t* run = footprint.get(); run != nullptr && *run != 0; ++run)
    prefetch_lines(line_of(*run), end_of_run(*run));
}

void prefetch_list(const Footprint& footprint) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(footprint.get());
  if (start != 0) prefetch_lines(start, start + 3 * line_size);
}

Survey::Survey() noexcept : outer_(std::exchange(innermost, this)) {}
Survey::~Survey() { innermost = outer_; }

void Survey::add(std::uintptr_t start, std::size_t size) noexcept {
  const std::uintptr_t end = start + std::min<std::size_t>(size, 1024);
  for (std::uintptr_t line = line_of(start); size > 0 && line < end && count_ < lines_.size();
       line += line_size)
    lines_[count_++] = line;
}

Footprint Survey::footprint() const {
  std::array<std::uintptr_t, std::tuple_size_v<decltype(lines_)>> runs;  // As `lines_`.
  std::size_t count = 0;
  for (const std::uintptr_t line : std::span(lines_).first(count_)) {
    const auto has_line = [&](std::uintptr_t run) {
      return line_of(run) <= line && line < end_of_run(run);
    };
    if (std::ranges::any_of(std::span(runs).first(count), has_line)) continue;
    if (count > 0 && end_of_run(runs[count - 1]) == line &&
        runs[count - 1] % line_size < line_size - 1) {
      ++runs[count - 1];
    } else {
      runs[count++] = line + 1;
    }
  }
  Footprint footprint = std::make_unique<std::uintptr_t[]>(count + 1);
  std::copy_n(runs.begin(), count, footprint.get());
  return footprint;
}

}  // namespace cochat::inline base
