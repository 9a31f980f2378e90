#pragma once

#include <cochat/error.hpp>
#include <cochat/limits.hpp>
#include <functional>
#include <string_view>

#include "base/errors.hpp"
#include "base/json_parser.hpp"
#include "base/memory.hpp"
#include "wire/reply/sse_parser.hpp"

namespace cochat::wire {

/// The JSON of one event or body, whose text must outlive it. Throws an `Error` of kind
/// `truncated`, `malformed` or `limit`.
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

  const JsonNode& value() const noexcept { return *parsed_.value; }
  bool was_repaired() const noexcept { return parsed_.was_repaired; }

  /// Makes the value a copy with no lone surrogates, after `join` has had its turn with them. The
  /// nodes of the earlier value stay as they are.
  void mend(const std::function<void(json::value&)>& join = nullptr);

 private:
  void check(std::string_view text, bool may_be_cut) const;
  void charge(std::string_view text, Reservation* decoded);
  void check_room(std::size_t bytes) const;
  void take(std::size_t bytes) override;
  void give_back(std::size_t bytes) noexcept override;

  const Limits* limits_;
  Reservation held_;
  ChargedResource heap_{*this};
  JsonTree tree_{&heap_};
  ParsedNode parsed_;
};

}  // namespace cochat::wire
