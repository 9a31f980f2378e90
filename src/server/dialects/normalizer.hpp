#pragma once

#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"

namespace cochat::wire {

/// What every frame of one answer says about it.
struct Identity {
  /// What the answer brought, with the rest made up. `asked_model` wins unless it is empty.
  static Identity of(std::string_view id, std::int64_t created, std::string_view model,
                     std::string_view asked_model);

  std::string id;
  std::int64_t created = 0;
  std::string model;
};

/// For a caller who has been sent a call that the provider takes back, and has no sign for that.
inline Error withdrawn_call_error() {
  return {ErrorKind::server, "the provider took back a tool call that it had begun: do not run it"};
}

/// Joins `piece` to the one of its call in `calls`, or else appends it.
void add_piece(std::vector<ToolCallDelta>& calls, ToolCallDelta piece);

/// Gives the choices of one answer OpenAI's shape: the role once and first, tool calls with dense
/// indexes and ids and one piece to a delta, and the finish reason once and last. Finish reasons
/// are held to the end, since some providers send text after one, and callers stop reading there.
class Normalizer {
 public:
  /// Unless callers know the sign for it, `clean()` throws at the end of calls that broke their
  /// schema, since they look like good ones.
  explicit Normalizer(bool can_disown_calls = false) noexcept
      : can_disown_calls_(can_disown_calls) {}

  /// Changes `choice` in place, and returns whether it has anything left to say.
  bool clean(ChoiceDelta& choice);
  /// Whether a finish reason is held.
  bool is_finishing() const noexcept;
  /// About how much the endings that are held take.
  std::size_t held_bytes() const noexcept { return held_bytes_; }

  /// The deltas that end the choices.
  std::vector<ChoiceDelta> take_endings();

 private:
  struct ChoiceState {
    std::vector<int> call_indexes;  // As they came; a call's place here is its dense index.
    ChoiceDelta ending;
  };

  static void number_calls(ChoiceDelta& choice, ChoiceState& state);
  void hold_ending(ChoiceDelta& choice, ChoiceState& state);

  std::vector<ChoiceState> choices_;
  std::size_t held_bytes_ = 0;
  bool can_disown_calls_;
};

}  // namespace cochat::wire
