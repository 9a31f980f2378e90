#include "wire/shortcut/pattern_cache.hpp"

#include <algorithm>

namespace cochat::wire {

std::shared_ptr<const Pattern> PatternCache::find(const SseEvent& event,
                                                  EventTemplate::Values& values,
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

void PatternCache::learn(const SseEvent& event, const AnswerDecoder& decoder,
                         std::size_t max_depth) {
  std::unique_lock lock(mutex_);
  credit_ = std::min(credit_ + 1, max_credit);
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

/// It replaces one that it covers, or else if there is no room the one that was used longest ago.
void PatternCache::add(const std::shared_ptr<const Pattern>& pattern) {
  std::size_t i =
      std::ranges::find_if(patterns_, [&](const auto& each) { return pattern->covers(*each); }) -
      patterns_.begin();
  if (i == capacity) {
    i = std::ranges::min_element(last_uses_) - last_uses_.begin();
  } else if (i == patterns_.size()) {
    patterns_.emplace_back();
    last_uses_.emplace_back();
  }
  patterns_[i] = pattern;
  last_uses_[i] = ++uses_;
}

}  // namespace cochat::wire
