#pragma once

#include <cochat/chunk.hpp>
#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <optional>
#include <string_view>

namespace cochat::values {

/// What a finish reason says of its answer.
enum class FinishClass {
  ordinary,    ///< Nothing bad, as far as is known.
  cut,         ///< It reached a token limit.
  filtered,    ///< A content filter ended it.
  unfinished,  ///< It was paused, or ended for a reason that has no name in chat completions.
  failed,      ///< The server gave up on it.
};

/// What a tool loop ends with, as one answer, after an empty reply or with a pending call.
inline constexpr std::string_view empty_reason = "empty_reply";
inline constexpr std::string_view pending_reason = "pending_approval";

/// The class of any provider's finish reason, in any letter case.
FinishClass finish_class(std::string_view reason) noexcept;

/// `length` for a cut answer, `content_filter` for a filtered one, and any other reason as it is.
FinishReason read_finish_reason(std::string_view reason);

/// For an answer that is known not to be whole: `reason` if that says so, or else "incomplete".
std::string_view as_early_end(std::string_view reason) noexcept;

/// Whether the server wants the answer back as it is, to go on with it.
inline bool is_pause(const FinishReason& reason) noexcept {
  return reason.name() == "pause_turn" || reason.name() == "compaction";
}

/// The `Error` that `reason` stands for, if any: `server` for a failed answer, and
/// `context_length` for a full context that left room for no output.
std::optional<Error> finish_error(std::string_view reason, bool has_output);

inline void check_finish_reason(std::string_view reason, bool has_output) {
  if (const std::optional<Error> error = finish_error(reason, has_output)) throw Error(*error);
}

/// Throws an `OutputError` if the first choice was refused or ended early.
void check_ending(const ChatCompletion& completion);

/// Updates the reason of a choice that is given a `later` one. Bad news outranks good news in any
/// order, and `tool_calls` outranks `stop`.
void take_reason(FinishReason& held, const FinishReason& later);

}  // namespace cochat::values
