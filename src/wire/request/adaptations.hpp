#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace cochat::wire {

/// What a server has said about the reasoning of earlier turns.
enum class ReasoningDemand { unknown, none_at_all, every_turn };
/// About the ids of calls. Mistral takes only nine letters and digits.
enum class CallIdDemand { unknown, none_as_written, nine_characters };
/// About Gemini's signatures of calls.
enum class SignatureDemand { unknown, none_at_all, every_step };
/// What Gemini takes for the signature of a call that it did not make.
inline constexpr std::string_view stand_in_signature = "skip_thought_signature_validator";
/// About how Messages and Gemini ask for thinking.
enum class ThinkingDemand { unknown, adaptive, budget };

/// How requests differ from what the client would send, since a server has refused that.
struct Adaptations {
  std::string_view token_limit_member;                ///< Empty: as it is.
  int most_tokens = std::numeric_limits<int>::max();  ///< Of a limit that cochat chooses.
  /// The lowest limit that was too high. A translated one is lowered only from here on.
  std::int64_t refused_tokens = std::numeric_limits<std::int64_t>::max();
  bool omits_other_stream_options = false;  ///< Than the one that asks for usage.
  bool omits_stream_options = false;
  bool omits_summary = false;           ///< Of the reasoning, in Responses.
  bool omits_cache_marks = false;       ///< In Messages, only those that cochat adds.
  bool omits_effort = false;            ///< One that came from translation.
  bool omits_strict = false;            ///< Of tools, in Messages.
  bool omits_thinking = false;          ///< That of earlier turns, with its signatures.
  bool uses_instructions = false;       ///< For system messages, in Responses.
  bool has_one_system_message = false;  ///< In chat completions.
  bool asks_for_whole = false;
  bool moves_to_responses = false;  ///< Each request that loses nothing by it.
  ReasoningDemand reasoning = ReasoningDemand::unknown;
  CallIdDemand call_ids = CallIdDemand::unknown;
  SignatureDemand signatures = SignatureDemand::unknown;
  ThinkingDemand thinking = ThinkingDemand::unknown;

  bool operator==(const Adaptations&) const = default;
};

}  // namespace cochat::wire
