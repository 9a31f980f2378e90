#pragma once

#include <cochat/chunk.hpp>

#include "base/footprint.hpp"

/// The parts of a chunk, to change in place. Each is copied first if another chunk shares it, so a
/// decoder that keeps one chunk allocates nothing while the consumer drops each copy in time.
struct cochat::detail::ChunkAccess {
  static boost::json::object& extra(ChatChunk& chunk);
  /// The chunk must have usage.
  static Usage& usage(ChatChunk& chunk);

  static boost::json::object& extra(ChoiceDelta& choice);
  static boost::json::object& message_extra(ChoiceDelta& choice);
  static Logprobs& logprobs(ChoiceDelta& choice);
  static std::vector<ToolCallDelta>& tool_calls(ChoiceDelta& choice);

  /// Sets the text at the `place` that `values::place_of_only_piece()` gives for `message_extra()`.
  static void set_mirror(ChoiceDelta& choice, std::size_t place, std::string_view text);
  /// The member that it set, if `mirror_series()` is not 0.
  static const boost::json::key_value_pair& mirror(const ChoiceDelta& choice) noexcept;
  /// Deltas with the same number, unless that is 0, differ only in that text, in their index and in
  /// their one text.
  static std::uint64_t mirror_series(const ChoiceDelta& choice) noexcept;

  /// Notes for a `Survey` what copying `chunk` uses besides the chunk itself.
  static void note_copy(const ChatChunk& chunk) noexcept {
    note_shared(chunk.envelope_.get(), 24);
    note_bytes(&chunk.usage() + 1, 0, 8);  // Whether it has any.
  }

  /// If so, it has nothing but its index and its one text.
  static bool is_only_text(const ChoiceDelta& choice) noexcept { return !choice.rest_; }
  /// Whether both have one choice, and share all but that.
  static bool share_all_but_choice(const ChatChunk& a, const ChatChunk& b) noexcept {
    return a.has_single_ && b.has_single_ && a.envelope_ == b.envelope_;
  }
  /// Whether they share all but their index and their one text.
  static bool share_all_but_text(const ChoiceDelta& a, const ChoiceDelta& b) noexcept {
    return a.rest_ == b.rest_;
  }
};
