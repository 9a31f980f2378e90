#pragma once

#include <cochat/usage.hpp>
#include <optional>

#include "base/json_node.hpp"

namespace cochat::wire::gemini {

/// An event's `usageMetadata` if that has a count, with Gemini's own numbers and no sums, so that
/// the shortcut can fill them in. Only one that `may_be_last` keeps its other members.
std::optional<Usage> usage_in(const JsonNode& event, bool may_be_last);
/// The count in it that `Usage` has no place for.
std::optional<std::int64_t> tool_prompt_in(const JsonNode& event);

/// The latest `usageMetadata` of an answer, which replaces all earlier ones.
class UsageMetadata {
 public:
  void take(const std::optional<Usage>& usage, std::optional<std::int64_t> tool_prompt);
  /// It in cochat's terms. A count that an earlier report had, and it lacks, is 0.
  std::optional<Usage> report();

 private:
  std::optional<Usage> latest_;
  std::int64_t tool_prompt_ = 0;
  Usage reported_;  // Only its counts.
};

}  // namespace cochat::wire::gemini
