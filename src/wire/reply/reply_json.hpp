#pragma once

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <string_view>

#include "base/errors.hpp"
#include "base/json_parser.hpp"
#include "base/memory.hpp"
#include "wire/reply/sse_parser.hpp"

namespace cochat::wire {

/// The JSON of one event or body, in memory of its own. Throws an `Error` of kind `truncated`,
/// `malformed` or `limit`.
///
/// The tree and what will be made of it may take 16 times `event_bytes`. The tree is charged to the
/// account of `decoded` while it lives, and `decoded` becomes the size of the rest. It may be null.
class ReplyJson final : private MemoryAccount {
 public:
  /// The value of an event with no data is null. It may hold lone surrogates if it
  /// `was_repaired()`, since their other halves may come with the next event.
  ReplyJson(const SseEvent& event, const Limits& limits, Reservation* decoded = nullptr);

  /// Every string of a body is valid UTF-8.
  ReplyJson(std::string_view body, const Limits& limits, Reservation* decoded = nullptr);

  json::value& value() noexcept { return parsed_.value; }
  bool was_repaired() const noexcept { return parsed_.was_repaired; }

 private:
  ParsedJson parse(std::string_view text);
  void check(std::string_view text, bool may_be_cut) const;
  void charge(std::string_view text, Reservation* decoded);
  void check_room(std::size_t bytes) const;
  void take(std::size_t bytes) override;
  void give_back(std::size_t bytes) noexcept override;

  const Limits* limits_;
  Reservation tree_;
  ChargedResource heap_{*this};

  std::array<unsigned char, 4096> memory_;  // Not cleared: the resource only hands it out.
  json::monotonic_resource resource_{memory_.data(), memory_.size(), &heap_};
  ParsedJson parsed_;
};

}  // namespace cochat::wire
