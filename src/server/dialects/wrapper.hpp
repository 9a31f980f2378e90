#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>

#include "base/memory.hpp"

// A server keeps no state, so what a provider wants back travels through the caller, in a member
// that the caller's dialect has for an opaque text. A wrapper is "cochat1:" and JSON in base64:
//
//   {"extra": {...}, "calls": {"ID": {...}}, "member": "reasoning"}
//
// These are for the `extra` of the message, that of its calls, and its `reasoning_member`. Any of
// them may be missing. `responses/carried_items.hpp` has the form for an item's id. Callers store
// wrappers, so these forms can only be added to.

namespace cochat::wire {

std::string wrap(const boost::json::object& contents);
std::string wrap_json(std::string_view contents);

/// A provider that sends one is itself a relay, whose wrapper must be wrapped to get back to it.
bool is_wrapper(const boost::json::value* token) noexcept;

/// What is in the string `token`, unless that is no wrapper. It is made under any `JsonCharge`, and
/// `memory` grows by what a copy takes. Throws an `Error` of kind `invalid_request`.
std::optional<boost::json::value> unwrap(const boost::json::value* token, Reservation& memory);

}  // namespace cochat::wire
