#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <vector>

#include "wire/shortcut/decoded_event.hpp"
#include "wire/shortcut/scalar.hpp"

namespace cochat::wire {

/// Where one value lies in a decoded event whose chunk has at most one choice.
struct Destination {
  enum class Field : unsigned char {
    piece,
    owner,
    index,
    id,
    model,
    created,
    content,
    reasoning,
    usage_count,
    token,
    logprob,
    bytes,
    chunk_extra,
    usage_extra,
    choice_extra,
    message_extra,
    mirror,
    token_extra,
  };

  Field field;
  /// Which of several is meant: a position at each level of the field's lists and objects.
  std::vector<std::uint16_t> path = {};

  bool operator==(const Destination&) const = default;
};

/// Every place in `decoded` that holds `wanted`.
std::vector<Destination> destinations_of(const boost::json::value& wanted,
                                         const DecodedEvent& decoded);

/// Writes `value` in a place that was found for its type, in this decoded event or in one
/// like it. Copies of the decoded event's chunk are not affected.
void put(const ScalarValue& value, const Destination& destination, DecodedEvent& decoded);

}  // namespace cochat::wire
