#pragma once

#include <algorithm>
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
                                      const Pattern* last) {
    const std::lock_guard lock(mutex_);
    const auto known =
        std::ranges::find(patterns_, last, [](const auto& each) { return each.get(); });
    const std::size_t start = known != patterns_.end() ? known - patterns_.begin() + 1 : 0;
    for (std::size_t tried = 0; tried < patterns_.size(); ++tried) {
      const std::size_t i = (start + tried) % patterns_.size();
      if (patterns_[i].get() == last || !patterns_[i]->fits(event, values)) continue;
      last_uses_[i] = ++uses_;
      return patterns_[i];
    }
    return nullptr;
  }

  /// Adds a pattern for an event that fitted none, unless learning has cost too much of late.
  /// It stands for so many `misses`.
  void learn(const SseEvent& event, const AnswerDecoder& decoder, std::size_t max_depth,
             int misses = 1) {
    std::unique_lock lock(mutex_);
    credit_ = std::min(credit_ + misses, max_credit);
    if (credit_ <= 0) return;
    const std::vector<std::shared_ptr<const Pattern>> known = patterns_;
    lock.unlock();

    Probe probe(event, decoder, max_depth);
    const auto pattern =
        probe.decoded() ? std::make_shared<const Pattern>(event, probe, known) : nullptr;

    lock.lock();
    credit_ -= price * (probe.cost() + (pattern ? 1 : 0));  // Finding the scalars is like a decode.
    if (pattern) add(pattern);
  }

 private:
  /// It replaces one that it covers, or else if there is no room the one that was used longest ago.
  void add(const std::shared_ptr<const Pattern>& pattern) {
    std::size_t i =
        std::ranges::find_if(patterns_, [&](const auto& each) { return pattern->covers(*each); }) -
        patterns_.begin();
    if (i == capacity) {
      i = std::ranges::min_element(last_uses_) - last_uses_.begin();
      credit_ -= price_of_room;
    } else if (i == patterns_.size()) {
      patterns_.emplace_back();
      last_uses_.emplace_back();
    }
    patterns_[i] = pattern;
    last_uses_[i] = ++uses_;
  }

  static constexpr std::size_t capacity = 12;
  // Each event that fits nothing earns one credit, and each decode for learning takes many. So
  // where events never repeat, learning adds little to their cost.
  static constexpr int price = 32;
  static constexpr int price_of_room = 12 * price;  // Few servers have so many kinds of event.
  static constexpr int max_credit = 512 * price;

  std::mutex mutex_;
  // In the order in which an answer first needed them, which is likely that of the next answer.
  std::vector<std::shared_ptr<const Pattern>> patterns_;
  std::vector<std::uint64_t> last_uses_;  // For each pattern.
  std::uint64_t uses_ = 0;
  int credit_ = max_credit;
};

}  // namespace cochat::wire
