#pragma once

#include <optional>
#include <vector>

#include "wire/reply/answer_decoder.hpp"
#include "wire/shortcut/destination.hpp"

namespace cochat::wire {

/// Finds out what a dialect does with the scalars of one event, by asking the dialect: it decodes
/// the event with a mark in the place of a scalar, and looks for that mark in the decoded event.
class Probe {
 public:
  /// Both must outlive it.
  Probe(const SseEvent& event, const AnswerDecoder& decoder, std::size_t max_depth);

  /// None if the event is not strictly valid, or needs the full decoder.
  const std::optional<DecodedEvent>& decoded() const noexcept { return decoded_; }

  /// The destinations to which the scalar is copied, which may be none. Unset if it does anything
  /// else, or might with another value. An empty string goes only with no destinations.
  std::optional<std::vector<Destination>> trace(const Scalar& scalar);

  /// How often it has decoded the event.
  int cost() const noexcept { return cost_; }

 private:
  std::optional<DecodedEvent> decode(std::string_view text);
  std::optional<std::vector<Destination>> trace(const Scalar& scalar, std::string_view mark);

  const SseEvent* event_;
  const AnswerDecoder* decoder_;
  std::size_t max_depth_;
  int cost_ = 0;
  std::optional<DecodedEvent> decoded_;
};

}  // namespace cochat::wire
