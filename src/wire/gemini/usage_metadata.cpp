#include "wire/gemini/usage_metadata.hpp"

#include <algorithm>

#include "base/json_access.hpp"
#include "values/usage_report.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::wire::gemini {
namespace {

std::optional<std::int64_t> audio_in(const JsonNode* details) {
  for (const JsonNode& each : items_of(details)) {
    if (text_of(member(&each, "modality")) == "AUDIO")
      return count_in({member(&each, "tokenCount")});
  }
  return std::nullopt;
}

/// Vertex says "ON_DEMAND_FLEX" for the Gemini API's "flex".
std::string tier_in(const JsonNode* metadata) {
  std::string_view tier = text_of(member(metadata, "serviceTier"));
  if (tier.empty()) tier = text_of(member(metadata, "trafficType"));
  if (tier.starts_with("ON_DEMAND_")) tier.remove_prefix(std::string_view("ON_DEMAND_").size());
  const std::string name = lower_case(excerpt(tier));
  return name.ends_with("unspecified") ? "" : name;
}

}  // namespace

std::optional<std::int64_t> tool_prompt_in(const JsonNode& event) {
  return count_in({member(member(event, "usageMetadata"), "toolUsePromptTokenCount")});
}

std::optional<Usage> usage_in(const JsonNode& event, bool may_be_last) {
  const JsonNode* metadata = member(event, "usageMetadata");
  const auto count = [&](std::string_view name) { return count_in({member(metadata, name)}); };
  Usage usage;
  usage.prompt_tokens = count("promptTokenCount");
  usage.completion_tokens = count("candidatesTokenCount");
  usage.reasoning_tokens = count("thoughtsTokenCount");
  usage.cached_tokens = count("cachedContentTokenCount");
  usage.total_tokens = count("totalTokenCount");
  const auto is_given = [&](auto each) { return (usage.*each).has_value(); };
  if (std::ranges::none_of(values::usage_counts, is_given) && !tool_prompt_in(event))
    return std::nullopt;
  usage.prompt_audio_tokens = audio_in(member(metadata, "promptTokensDetails"));
  usage.completion_audio_tokens = audio_in(member(metadata, "candidatesTokensDetails"));
  usage.service_tier = tier_in(metadata);
  if (!may_be_last) return usage;
  usage.extra = other_members(
      *metadata, {"promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount",
                  "cachedContentTokenCount", "totalTokenCount", "serviceTier", "trafficType"});
  return usage;
}

void UsageMetadata::take(const std::optional<Usage>& usage,
                         std::optional<std::int64_t> tool_prompt) {
  if (!usage) return;
  Usage& latest = latest_ ? *latest_ : latest_.emplace();
  for (const auto count : values::usage_counts) latest.*count = (*usage).*count;
  tool_prompt_ = tool_prompt.value_or(0);
  if (latest.service_tier != usage->service_tier) latest.service_tier = usage->service_tier;
  if (!latest.extra.empty() || !usage->extra.empty()) latest.extra = usage->extra;
}

std::optional<Usage> UsageMetadata::report() {
  if (!latest_) return std::nullopt;
  Usage usage = *latest_;
  // Google leaves zeros out.
  const std::int64_t completion =
      usage.completion_tokens.value_or(0) + usage.reasoning_tokens.value_or(0);
  usage.completion_tokens = completion;
  if (usage.prompt_tokens) {
    *usage.prompt_tokens += tool_prompt_;
  } else if (usage.total_tokens >= completion) {
    usage.prompt_tokens = *usage.total_tokens - completion;
  }
  if (!usage.total_tokens && usage.prompt_tokens)
    usage.total_tokens = *usage.prompt_tokens + completion;
  for (const auto count : values::usage_counts) {
    if (reported_.*count && !(usage.*count)) usage.*count = 0;
    reported_.*count = usage.*count;
  }
  return usage;
}

}  // namespace cochat::wire::gemini
