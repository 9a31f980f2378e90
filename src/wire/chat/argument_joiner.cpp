#include "wire/chat/argument_joiner.hpp"

#include <boost/json/error.hpp>
#include <utility>

#include "base/json_parser.hpp"
#include "base/text.hpp"

namespace cochat::wire::chat {
namespace {

/// The mistake in `text` as JSON. A tree takes many times the room of its text, so past a point
/// only the brackets are looked at.
boost::system::error_code json_error_in(std::string_view text, const Limits& limits) {
  constexpr std::size_t max_parsed = 65536;
  const auto error = parse_leniently(text.substr(0, max_parsed), limits.json_depth).error;
  const bool ends_later = error == json::error::incomplete && text.size() > max_parsed &&
                          JsonDepth().add(text).is_whole();
  return ends_later ? boost::system::error_code() : error;
}

}  // namespace

void ArgumentJoiner::add(std::string& piece, const Limits& limits) {
  if (piece.empty()) return;
  if (is_repeat(piece) || (is_holding_placeholder() && trimmed(piece).empty())) {
    piece.clear();
  } else if (given_.empty()) {
    latest_ = trimmed(piece) == "{}" ? std::exchange(piece, {}) : "";
    give(piece);
  } else if (depth_.has_opened() && given_.rest_of(piece)) {
    hold(std::exchange(piece, {}), limits);
  } else {
    // This is no snapshot, so those before it were none either, unless they make no JSON.
    if (!latest_.empty()) {
      const bool can_join = can_be_json(limits);
      piece.insert(0, can_join ? joined_ : latest_, given_.size());
      latest_.clear();
      joined_.clear();
    }
    give(piece);
  }
}

std::string ArgumentJoiner::finish(const Limits& limits) {
  if (latest_.empty()) return "";
  const bool is_json = !joined_.empty() && !json_error_in(joined_, limits);
  std::string rest = (is_json ? joined_ : latest_).substr(given_.size());
  latest_.clear();
  joined_.clear();
  give(rest);
  return rest;
}

bool ArgumentJoiner::is_repeat(std::string_view piece) const noexcept {
  if (is_holding_placeholder()) return piece == latest_;
  return depth_.is_whole() && given_.rest_of(piece) == "";
}

bool ArgumentJoiner::can_be_json(const Limits& limits) const {
  if (joined_.empty()) return false;
  const auto error = json_error_in(joined_, limits);
  return !error || error == json::error::incomplete;
}

void ArgumentJoiner::give(std::string_view piece) noexcept {
  depth_.add(piece);
  given_.add(piece);
}

void ArgumentJoiner::hold(const std::string& piece, const Limits& limits) {
  if (latest_.empty()) joined_.assign(piece, 0, given_.size());
  latest_ = piece;
  if (joined_.empty()) return;
  joined_ += piece;
  // Joined snapshots grow as the square of the arguments, so they go as soon as that shows.
  if (joined_.size() < 2 * checked_size_) return;
  checked_size_ = joined_.size();
  if (!can_be_json(limits)) std::string().swap(joined_);
}

}  // namespace cochat::wire::chat
