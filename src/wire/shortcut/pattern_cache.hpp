#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "wire/shortcut/pattern.hpp"

namespace cochat::wire {

/// The patterns of one server's events, which all of its answers share. An answer's id is one more
/// hole, so even its first and last events need no parsing. Thread-safe.
class PatternCache {
 public:
  /// A pattern that `event` fits, or null. `last` is that of the event before it, or null.
  std::shared_ptr<const Pattern> find(const SseEvent& event, EventTemplate::Values& values,
                                      const Pattern* last);

  /// Adds a pattern for an event that fitted none, unless learning has cost too much of late.
  void learn(const SseEvent& event, const AnswerDecoder& decoder, std::size_t max_depth);

 private:
  void add(const std::shared_ptr<const Pattern>& pattern);
  static constexpr std::size_t capacity = 12;
  // Each event that fits nothing earns one credit, and each decode for learning takes many. So
  // where events never repeat, learning adds little to their cost.
  static constexpr int price = 32;
  static constexpr int max_credit = 512 * price;

  std::mutex mutex_;
  // In the order in which an answer first needed them, which is likely that of the next answer.
  std::vector<std::shared_ptr<const Pattern>> patterns_;
  std::vector<std::uint64_t> last_uses_;  // For each pattern.
  std::uint64_t uses_ = 0;
  int credit_ = max_credit;
};

}  // namespace cochat::wire
