#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "base/memory.hpp"

// A caller who takes an answer to be stored may send only its items' ids back. So an id is a
// wrapper of {"item": ITEM}, the item that has it, or of {"items": [ITEM...]}, others that have
// plain ids.

namespace cochat::wire::responses {

/// These take JSON: one item, and several with commas between them.
std::string id_carrying(std::string_view item);
std::string id_carrying_others(std::string_view items);

bool is_item_reference(const boost::json::value& item) noexcept;

/// Replaces each reference in the `input` of `body` that the request explains, and removes all
/// traces of carrying. `memory` grows by what the ids hold.
void restore_carried_items(boost::json::value& body, Reservation& memory);

}  // namespace cochat::wire::responses
