#pragma once

#include <algorithm>
#include <cochat/limits.hpp>
#include <memory>

#include "wire/shortcut/pattern_cache.hpp"

namespace cochat::wire {

/// What makes decoding fast: it decodes an event without parsing it, if the
/// event fits a pattern. On any doubt it does not fit, and goes to the full decoder. It serves one
/// answer.
///
/// While events fit the same pattern, they decode to the same object, as its last user left
/// it.
class Shortcut {
 public:
  /// With no `cache` nothing ever fits; tests show that this changes no result.
  Shortcut(PatternCache* cache, const Limits& limits)
      : cache_(cache),
        // No event of this size can pass a limit on memory, which the shortcut does not count.
        max_size_(cache != nullptr ? std::min(EventTemplate::max_size, limits.event_bytes / 16)
                                   : 0),
        max_depth_(limits.json_depth) {}

  /// What `event` decodes to, or null. `bytes` are empty, or all that the `SseParser` took for
  /// it if that was at rest before and after.
  DecodedEvent* read(const SseEvent& event, std::string_view bytes);

  /// Takes from `input` an event that is sent just as the last one was, but for the values that
  /// have changed in this answer before. It needs no `SseParser`, which must be at rest.
  DecodedEvent* read_repeat(std::string_view& input) {
    if (!has_bytes_) return nullptr;
    EventTemplate::Values values;
    const std::size_t size = last_.match(input.substr(0, max_size_), values);
    if (size == 0) return nullptr;
    input.remove_prefix(size);
    last_.fill(values, decoded_);
    return &decoded_;
  }

  /// Comes before any event is decoded in full, which may change what the last decoded event means.
  void forget() noexcept {
    pattern_ = nullptr;
    has_bytes_ = false;
  }

  /// Comes after `decoder` has made a chunk of such an event.
  void learn(const SseEvent& event, const AnswerDecoder& decoder) {
    if (!can_fit(event) || !decoder.can_take()) return;
    if (is_trying()) cache_->learn(event, decoder, max_depth_, misses_ < patience ? 1 : patience);
    ++misses_;
  }

 private:
  bool can_fit(const SseEvent& event) const noexcept {
    return event.is_ended && event.data.size() + event.name.size() < max_size_;
  }

  /// Where events keep fitting nothing, it looks at only a few of them.
  bool is_trying() const noexcept { return misses_ < patience || misses_ % patience == 0; }

  static constexpr unsigned patience = 17;  // A prime, so that no cycle of events hides a pattern.

  PatternCache* cache_;
  std::size_t max_size_;
  std::size_t max_depth_;
  std::shared_ptr<const Pattern> pattern_;  // That of the last event.
  EventTemplate last_;                      // A recent event, with the pattern's holes.
  bool has_bytes_ = false;                  // Its text is the event as it was sent.
  unsigned misses_ = 0;                     // In a row.
  DecodedEvent decoded_;
};

}  // namespace cochat::wire
