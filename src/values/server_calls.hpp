#pragma once

#include <algorithm>
#include <cochat/turn.hpp>
#include <span>

namespace cochat::values {

inline bool has_server_call(std::span<const TurnItem> items) noexcept {
  return std::ranges::count(items, TurnItem::Kind::server_call, &TurnItem::kind) > 0;
}

inline bool has_media(std::span<const TurnItem> items) noexcept {
  return std::ranges::count(items, TurnItem::Kind::media, &TurnItem::kind) > 0;
}

}  // namespace cochat::values
