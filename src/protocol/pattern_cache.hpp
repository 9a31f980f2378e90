#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <string_view>

#include "protocol/event_pattern.hpp"

namespace cochat::protocol {

/// The last few tails of events that one server's answers have shown. Its next answer has a new
/// head, but the same tails, so that its first text and its finish need no parsing. That matters
/// in a short answer. Thread-safe.
class PatternCache {
 public:
  void add(const EventPattern& pattern) {
    if (!pattern.has_tail_to_share()) return;
    const std::lock_guard lock(mutex_);
    patterns_[added_++ % patterns_.size()] = pattern;
  }

  /// Tries `own.match_with_tail_of()` with each.
  bool match(EventPattern& own, std::string_view event, ChatChunk& out) {
    const std::lock_guard lock(mutex_);
    for (const EventPattern& other : patterns_) {
      if (other.has_tail_to_share() && own.match_with_tail_of(other, event, out)) return true;
    }
    return false;
  }

 private:
  std::mutex mutex_;
  std::array<EventPattern, 4> patterns_;
  std::size_t added_ = 0;
};

}  // namespace cochat::protocol
