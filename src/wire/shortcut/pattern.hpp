#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "wire/shortcut/event_template.hpp"
#include "wire/shortcut/probe.hpp"

namespace cochat::wire {

/// A template with holes where events like one have differed, and what that event decodes to.
/// It never changes.
class Pattern {
 public:
  /// The pattern of the event of `probe`, which must decode alone. Its holes are the
  /// scalars in which it differs from those of `known` that are like it, or in which they have
  /// holes, as far as the probe allows.
  Pattern(const SseEvent& event, Probe& probe,
          std::span<const std::shared_ptr<const Pattern>> known);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;

  /// Whether `event`, whose data is at most `EventTemplate::max_size` long, fits. It sets `values`.
  bool fits(const SseEvent& event, EventTemplate::Values& values) const {
    return event.name == name_ && !event.data.empty() &&
           template_.match(event.data, values) == event.data.size();
  }
  /// Whether the event of `other` fits.
  bool covers(const Pattern& other) const;

  const EventTemplate& event_template() const noexcept { return template_; }
  const DecodedEvent& decoded() const noexcept { return decoded_; }

 private:
  bool is_like(std::string_view text, const Pattern& other) const;
  std::vector<EventTemplate::Hole> make_holes(const std::vector<bool>& varies, Probe& probe);

  std::string name_;
  EventTemplate template_;
  DecodedEvent decoded_;
  std::vector<Scalar> scalars_;
  std::vector<std::optional<std::vector<Destination>>>
      destinations_;  // For each scalar, if it is a hole.
};

}  // namespace cochat::wire
