#include "wire/reply/usage_decoder.hpp"

#include "base/json_access.hpp"

namespace cochat::wire {

namespace {

/// cochat's own name, Anthropic's, LiteLLM's and OpenAI's. Providers send 0 with every answer.
std::optional<std::int64_t> long_cache_writes_in(const JsonNode& wire) {
  const JsonNode* input = member(wire, "prompt_tokens_details");
  const std::optional<std::int64_t> count =
      count_in({member(input, "long_cache_write_tokens"),
                member(member(wire, "cache_creation"), "ephemeral_1h_input_tokens"),
                member(member(input, "cache_creation_token_details"), "ephemeral_1h_input_tokens"),
                member(member(input, "cache_write_tokens_details"), "ttl_12h_tokens")});
  return count > 0 ? count : std::nullopt;
}

std::optional<double> dollars_in(const JsonNode* value) {
  const std::optional<double> dollars = number_of(value);
  return dollars && *dollars >= 0 && std::isfinite(*dollars) ? dollars : std::nullopt;
}

}  // namespace

std::optional<Usage> decode_usage(const JsonNode* value) {
  if (value == nullptr || !value->is_object()) return std::nullopt;
  const JsonNode& wire = *value;
  const JsonNode* input = member(wire, "prompt_tokens_details");
  const JsonNode* output = member(wire, "completion_tokens_details");
  Usage usage;
  usage.prompt_tokens = count_in({member(wire, "prompt_tokens")});
  usage.completion_tokens = count_in({member(wire, "completion_tokens")});
  usage.total_tokens = count_in({member(wire, "total_tokens")});
  // Moonshot and Together put it at the top, and DeepSeek has a name of its own.
  usage.cached_tokens = count_in({member(input, "cached_tokens"), member(wire, "cached_tokens"),
                                  member(wire, "prompt_cache_hit_tokens")});
  // LiteLLM passes on Anthropic's name.
  usage.cache_write_tokens =
      count_in({member(input, "cache_write_tokens"), member(input, "cache_creation_tokens"),
                member(wire, "cache_creation_input_tokens")});
  usage.long_cache_write_tokens = long_cache_writes_in(wire);
  usage.reasoning_tokens =
      count_in({member(output, "reasoning_tokens"), member(wire, "reasoning_tokens")});
  usage.prompt_audio_tokens = count_in({member(input, "audio_tokens")});
  usage.completion_audio_tokens = count_in({member(output, "audio_tokens")});

  usage.extra = other_members(wire, {"prompt_tokens", "completion_tokens", "total_tokens",
                                     "cached_tokens", "reasoning_tokens", "prompt_tokens_details",
                                     "completion_tokens_details", "estimated"});
  keep_nested(usage.extra, wire, "prompt_tokens_details",
              {"cached_tokens", "cache_write_tokens", "long_cache_write_tokens", "audio_tokens"});
  keep_nested(usage.extra, wire, "completion_tokens_details", {"reasoning_tokens", "audio_tokens"});

  const JsonNode* cost = member(wire, "cost");
  const bool is_itemised = cost != nullptr && cost->is_object();  // Perplexity.
  usage.cost = dollars_in(is_itemised ? member(cost, "total_cost") : cost);
  if (!is_itemised) usage.extra.erase("cost");
  if (const auto ticks = dollars_in(member(wire, "cost_in_usd_ticks")); ticks && !usage.cost)
    usage.cost = *ticks / 1e10;  // xAI.

  // With the caller's own key, OpenRouter's `cost` is only its fee.
  if (is_true(member(wire, "is_byok"))) {
    usage.upstream_cost =
        dollars_in(member(member(wire, "cost_details"), "upstream_inference_cost"));
  }
  if (usage.upstream_cost) {
    usage.extra.erase("is_byok");
    usage.extra.erase("cost_details");
    keep_nested(usage.extra, wire, "cost_details", {"upstream_inference_cost"});
  }
  const bool is_fast = text_of(member(wire, "speed")) == "fast";  // Anthropic.
  usage.service_tier = is_fast ? "fast" : excerpt(text_of(member(wire, "service_tier")));
  usage.is_estimated = is_true(member(wire, "estimated"));

  if (usage == Usage()) return std::nullopt;
  return usage;
}

}  // namespace cochat::wire
