#include "wire/request/call_ids.hpp"

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace cochat::wire {
namespace {

bool fits_call_id(char c) { return is_letter_or_digit(c) || c == '_' || c == '-'; }

}  // namespace

std::string substitute_call_id(std::string_view id, std::size_t max_size, std::size_t repeat) {
  constexpr std::size_t room_for_hash = 21;
  id = id.empty() ? "call" : id;
  std::string prefix(id.begin(), std::ranges::find_if_not(id, fits_call_id));
  prefix.resize(std::min(prefix.size(), max_size - room_for_hash));
  return prefix + '_' + std::to_string(stable_hash(id, stable_hash(std::to_string(repeat) + ' ')));
}

std::string CallIds::sendable(const std::string& id, std::size_t repeat) const {
  const bool is_clean = !is_strict_ || (repeat == 0 && std::ranges::all_of(id, fits_call_id));
  const bool is_taken = is_clean && !id.empty() && id.size() <= max_size_;
  return is_taken ? id : substitute_call_id(id, max_size_, repeat);
}

std::string CallIds::of_call(const std::string& id) {
  Uses& uses = uses_[id];
  // Calls of earlier turns that got no result never will.
  if (std::exchange(uses.turn, turn_) != turn_) uses.results = uses.calls;
  return sendable(id, uses.calls++);
}

std::string CallIds::of_result(const std::string& id) {
  Uses& uses = uses_[id];
  return sendable(id, uses.calls == 0 ? 0 : std::min(uses.results++, uses.calls - 1));
}

}  // namespace cochat::wire
