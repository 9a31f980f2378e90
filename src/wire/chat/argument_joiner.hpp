#pragma once

#include <cochat/limits.hpp>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/json_depth.hpp"
#include "wire/reply/piece_joiner.hpp"

namespace cochat::wire::chat {

/// Turns the pieces of one call's arguments into pieces that can just be appended. Some gateways
/// start with a `{}` that the real arguments replace, repeat the whole at the end, or send all of
/// the arguments so far each time. Of what it has given out it keeps only a hash.
class ArgumentJoiner {
 public:
  /// Changes `piece` into what can be given out now, which may be nothing.
  void add(std::string& piece, const Limits& limits);
  /// What was held back, now that no more will come.
  std::string finish(const Limits& limits);

  bool is_whole() const noexcept { return depth_.is_whole() || is_holding_placeholder(); }
  bool is_open() const noexcept { return depth_.is_open(); }
  bool is_empty() const noexcept { return given_.empty() && latest_.empty(); }
  bool is_holding_placeholder() const noexcept { return given_.empty() && !latest_.empty(); }
  /// Whether `piece` is the whole arguments once more.
  bool is_repeat(std::string_view piece) const noexcept;
  std::size_t held_bytes() const noexcept { return latest_.size() + joined_.size(); }

 private:
  bool can_be_json(const Limits& limits) const;
  void give(std::string_view piece) noexcept;
  void hold(const std::string& piece, const Limits& limits);

  JsonDepth depth_;
  GivenText given_;
  std::string latest_;  // A lone `{}`, or the last piece that may be a snapshot.
  std::string joined_;  // The arguments if no piece is a snapshot; empty once that is no JSON.
  std::size_t checked_size_ = 0;
};

}  // namespace cochat::wire::chat
