#include "wire/reply/reply_json.hpp"

#include <algorithm>
#include <boost/json/error.hpp>
#include <cochat/chunk.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace cochat::wire {

ReplyJson::ReplyJson(const SseEvent& event, const Limits& limits, Reservation* decoded)
    : limits_(&limits),
      held_(decoded != nullptr ? decoded->account() : nullptr),
      parsed_(parse_leniently(trimmed(event.data).empty() ? "null" : event.data, limits.json_depth,
                              tree_)) {
  if (!event.is_ended && trimmed(event.data).empty()) {
    throw truncated_error("the reply ended in the middle of an event");
  }
  check(event.data, !event.is_ended);
  charge(event.data, decoded);
}

ReplyJson::ReplyJson(std::string_view body, const Limits& limits, Reservation* decoded)
    : limits_(&limits),
      held_(decoded != nullptr ? decoded->account() : nullptr),
      parsed_(parse_leniently(body, limits.json_depth, tree_)) {
  check(body, parsed_.error == json::error::incomplete);
  if (parsed_.was_repaired) mend();
  charge(body, decoded);
}

void ReplyJson::mend(const std::function<void(json::value&)>& join) {
  json::value copy = value().copy(&heap_);
  if (join) join(copy);
  replace_surrogates(copy);
  parsed_.value = &tree_.add(copy);
}

void ReplyJson::charge(std::string_view text, Reservation* decoded) {
  if (text.size() < 2048) return;  // Not worth a walk.
  // A text may be copied twice, as reasoning is into a chunk and its `reasoning_details`.
  const std::size_t bytes = weight_of(value(), sizeof(TokenLogprob)) + text.size();
  check_room(bytes);
  if (decoded != nullptr) decoded->resize(bytes);
}

void ReplyJson::check_room(std::size_t bytes) const {
  constexpr std::size_t multiple = 16;
  constexpr std::size_t always_allowed = 65536;
  if ((held_.size() + bytes) / multiple >
      std::max(limits_->event_bytes, always_allowed / multiple)) {
    throw limit_error("the memory to decode an event", "of 16 times event_bytes",
                      limits_->event_bytes);
  }
}

void ReplyJson::take(std::size_t bytes) {
  check_room(bytes);
  held_.resize(held_.size() + bytes);
}

void ReplyJson::give_back(std::size_t bytes) noexcept { held_.resize(held_.size() - bytes); }

/// `may_be_cut` if nothing marked the end of `text`.
void ReplyJson::check(std::string_view text, bool may_be_cut) const {
  if (!parsed_.error) return;
  if (parsed_.error == json::error::too_deep) {
    throw limit_error("the reply's JSON", "json_depth", limits_->json_depth);
  }
  if (may_be_cut) throw truncated_error("the reply ended in the middle of its JSON");
  ErrorDetails details;
  details.cause = parsed_.error;
  throw Error(ErrorKind::malformed,
              "the reply is not JSON (" + parsed_.error.message() + "): " + excerpt(text), details);
}

}  // namespace cochat::wire
