#include "wire/gemini/usage_metadata.hpp"

#include <algorithm>

#include "base/json_access.hpp"
#include "values/usage_report.hpp"
#include "wire/reply/usage_decoder.hpp"

namespace cochat::wire::gemini {
namespace {

std::optional<std::int64_t> audio_in(const json::value* details) {
  for (const json::value& each : items_of(details)) {
    if (text_of(member(&each, "modality")) == "AUDIO")
      return count_in({member(&each, "tokenCount")});
  }
  return std::nullopt;
}

/// Vertex says "ON_DEMAND_FLEX" for the Gemini API's "flex".
std::string tier_in(const json::value* metadata) {
  std::string_view tier = text_of(member(metadata, "serviceTier"));
  if (tier.empty()) tier = text_of(member(metadata, "trafficType"));
  if (tier.starts_with("ON_DEMAND_")) tier.remove_prefix(std::string_view("ON_DEMAND_").size());
  const std::string name = lower_case(excerpt(tier));
  return name.ends_with("unspecified") ? "" : name;
}

}  // namespace

void decode_usage_metadata(const json::value* metadata, DecodedEvent& decoded) {
  const auto count = [&](std::string_view name) { return count_in({member(metadata, name)}); };
  Usage usage;
  usage.prompt_tokens = count("promptTokenCount");
  usage.completion_tokens = count("candidatesTokenCount");
  usage.reasoning_tokens = count("thoughtsTokenCount");
  usage.cached_tokens = count("cachedContentTokenCount");
  usage.total_tokens = count("totalTokenCount");
  decoded.indexes[1] = count("toolUsePromptTokenCount");
  if (usage == Usage() && !decoded.indexes[1]) return;
  usage.prompt_audio_tokens = audio_in(member(metadata, "promptTokensDetails"));
  usage.completion_audio_tokens = audio_in(member(metadata, "candidatesTokensDetails"));
  usage.service_tier = tier_in(metadata);
  usage.extra =
      other_members(metadata->get_object(),
                    {"promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount",
                     "cachedContentTokenCount", "totalTokenCount", "serviceTier", "trafficType"});
  decoded.chunk.set_usage(std::move(usage));
}

void UsageMetadata::take(const DecodedEvent& decoded, bool may_be_last) {
  const std::optional<Usage>& usage = decoded.chunk.usage();
  if (!usage) return;
  Usage& latest = latest_ ? *latest_ : latest_.emplace();
  for (const auto count : values::usage_counts) latest.*count = (*usage).*count;
  tool_prompt_ = decoded.indexes[1].value_or(0);
  if (latest.service_tier != usage->service_tier) latest.service_tier = usage->service_tier;
  if (!may_be_last) {
    latest.extra.clear();
  } else if (latest.extra != usage->extra) {
    latest.extra = usage->extra;
  }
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
