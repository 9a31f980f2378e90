#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "wire/reply/piece_joiner.hpp"

namespace cochat::wire::chat {

/// A `PieceJoiner` for each text in the events of chat completions.
class SurrogateJoiner {
 public:
  bool is_holding() const noexcept { return !held_.empty(); }
  /// Holds back a first half that ends a text, and puts a held one before the text that follows.
  void join(json::value& event, bool is_single_choice);
  /// An event with U+FFFD for each half that is held.
  json::value flush();

 private:
  /// A choice, a member of its delta, and for "arguments" the tool call's index if it has one.
  using Place = std::tuple<std::int64_t, std::string_view, std::optional<std::int64_t>>;

  void join_delta(std::int64_t choice, json::value* delta);
  void join_text(const Place& place, json::value* value);

  std::map<Place, PieceJoiner> held_;
};

}  // namespace cochat::wire::chat
