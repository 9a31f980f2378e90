#pragma once

#include <boost/json/value.hpp>
#include <cochat/usage.hpp>
#include <optional>

#include "wire/shortcut/decoded_event.hpp"

namespace cochat::wire::gemini {

/// Puts a `usageMetadata` that has a count in `decoded`, with Gemini's own numbers and no sums, so
/// that the shortcut can fill them in. The tools' prompt is its second index.
void decode_usage_metadata(const boost::json::value* metadata, DecodedEvent& decoded);

/// The latest `usageMetadata` of an answer, which replaces all earlier ones.
class UsageMetadata {
 public:
  /// Takes that of `decoded`, if it has one. Only one that `may_be_last` keeps its other members.
  void take(const DecodedEvent& decoded, bool may_be_last);
  /// It in cochat's terms. A count that an earlier report had, and it lacks, is 0.
  std::optional<Usage> report();

 private:
  std::optional<Usage> latest_;
  std::int64_t tool_prompt_ = 0;
  Usage reported_;  // Only its counts.
};

}  // namespace cochat::wire::gemini
