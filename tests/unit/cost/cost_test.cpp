#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cochat/cost.hpp>
#include <cochat/json.hpp>

#include "support/errors.hpp"

namespace cochat::test::cost_test {

auto is_dollars(double dollars) { return testing::Optional(testing::DoubleNear(dollars, 1e-12)); }

std::chrono::sys_days day(int year, int month) { return std::chrono::year(year) / month / 1; }

Usage usage_in(std::string_view json) {
  return chunk_from_json(parse_json(R"({"choices":[],"usage":)" + std::string(json) + '}'))
      .usage()
      .value_or(Usage());
}

TEST(Cost, ChargesCachedInputAtItsOwnRate) {
  const PriceTable prices = PriceTable::built_in();
  Usage usage(10'000, 1'000);
  usage.cached_tokens = 8'000;
  const std::optional<double> dollars = prices.cost("gpt-5-mini-2025-08-07", usage);
  EXPECT_THAT(dollars, is_dollars(0.0005 + 0.0002 + 0.002));
  usage.cached_tokens = 50'000;
  EXPECT_THAT(prices.cost("gpt-5-mini", usage), is_dollars(0.00025 + 0.002));
}

TEST(Cost, CountsReasoningOnceWhereverTheProviderPutsIt) {
  PriceTable prices;
  prices.set("m", TokenRates(1, 10));
  Usage inside(100, 50);
  inside.reasoning_tokens = 30;
  Usage outside = inside;
  outside.completion_tokens = 20;
  EXPECT_THAT(prices.cost("m", inside), is_dollars(600e-6));
  EXPECT_THAT(prices.cost("m", outside), is_dollars(600e-6));
}

TEST(Cost, IsUnknownNotZero) {
  const PriceTable prices = PriceTable::built_in();
  for (const char* model : {"", "llama", "gpt-5-max", "claude-opus-5-9", "gpt-oss-20b",
                            "gpt-5-2025", "azure/gpt-5", "-2025-01-01"}) {
    EXPECT_EQ(prices.cost(model, Usage(1, 1)), std::nullopt) << model;
  }
  EXPECT_EQ(prices.cost("gpt-5", Usage()), std::nullopt);
}

TEST(Cost, OfTheProviderWins) {
  Usage usage(1'000'000, 1);
  usage.cost = 0.0;
  EXPECT_THAT(PriceTable::built_in().cost("gpt-5", usage), is_dollars(0));
  EXPECT_THAT(PriceTable().cost("unknown", usage), is_dollars(0));
}

TEST(Cost, FindsTheBaseOfADatedNameUnlessThatHasItsOwn) {
  const PriceTable prices = PriceTable::built_in();
  ASSERT_NE(prices.find("gpt-4o"), nullptr);
  for (const char* name :
       {"gpt-4o-2024-08-06", "gpt-4o-20240806", "gpt-4o@20240806", "openai/gpt-4o-2024-08-06"}) {
    EXPECT_EQ(prices.find(name), prices.find("gpt-4o")) << name;
  }
  EXPECT_EQ(prices.find("gpt-4o-2024-05-13")->rates.input, 5);
}

TEST(Cost, RisesForTheWholeCallAboveTheLongContextThreshold) {
  const PriceTable prices = PriceTable::built_in();
  EXPECT_THAT(prices.cost("gpt-5.6-sol", Usage(272'000, 1'000), day(2026, 10)),
              is_dollars(1.088 + 0.02));
  EXPECT_THAT(prices.cost("gpt-5.6-sol", Usage(272'001, 1'000), day(2026, 10)),
              is_dollars(2.176008 + 0.03));
}

TEST(Cost, ReadsLiteLlmAndSkipsWhatIsNoPrice) {
  PriceTable prices = PriceTable::built_in();
  EXPECT_EQ(prices.add_litellm(parse_json(R"({
    "sample_spec": {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0, "mode": "one of"},
    "embedder": {"input_cost_per_token": 1e-7, "output_cost_per_token": 0, "mode": "embedding"},
    "painter": {"output_cost_per_image": 0.04}, "note": "text",
    "half": {"input_cost_per_token": 1e-6},
    "quoted": {"input_cost_per_token": "1e-6", "output_cost_per_token": 1e-6},
    "negative": {"input_cost_per_token": -1, "output_cost_per_token": -1},
    "gpt-5": {"input_cost_per_token": 0, "output_cost_per_token": 1e-6},
    "rich": {"mode": "chat", "input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6,
      "cache_read_input_token_cost": 1e-7, "output_cost_per_reasoning_token": 3e-6,
      "input_cost_per_audio_token": 1e-5, "output_cost_per_audio_token": 2e-5,
      "input_cost_per_token_above_200k_tokens": 2e-6,
      "input_cost_per_token_above_100k_tokens_priority": 1}})")),
            2U);
  EXPECT_EQ(prices.find("sample_spec"), nullptr);
  EXPECT_THAT(prices.cost("gpt-5", Usage(5, 5)), is_dollars(5e-6));
  Usage usage(100, 100);
  usage.cached_tokens = usage.prompt_audio_tokens = 10;
  usage.reasoning_tokens = usage.completion_audio_tokens = 20;
  EXPECT_THAT(prices.cost("rich", usage), is_dollars((80 + 1 + 100 + 120 + 60 + 400) / 1e6));
  EXPECT_THAT(prices.cost("rich", Usage(150'000, 1)), is_dollars(0.150002));
  EXPECT_THAT(prices.cost("rich", Usage(300'000, 1)), is_dollars(0.600002));
}

TEST(Cost, RefusesAFileWithNoPrices) {
  for (const char* text : {"[]", "{}", R"({"m": {"input": 1, "output": 2}})"}) {
    EXPECT_THAT(error_of([&] { PriceTable().add_litellm(parse_json(text)); }).what(),
                testing::HasSubstr("input_cost_per_token"));
  }
}

TEST(Cost, TheBuiltInTableKnowsTheTiersOfTheDefaultModel) {
  Usage usage(100'000, 100'000);
  for (const auto& [tier, dollars] :
       {std::pair("default", 0.06), {"flex", 0.03}, {"priority", 0.12}}) {
    usage.service_tier = tier;
    EXPECT_THAT(PriceTable::built_in().cost("gpt-6-luna", usage), is_dollars(dollars)) << tier;
  }
}

TEST(Cost, CacheWritesAndServiceTiersHaveTheirOwnRates) {
  PriceTable prices;
  prices.add_litellm(parse_json(R"({"m": {"input_cost_per_token": 2, "output_cost_per_token": 8,
      "cache_creation_input_token_cost": 3, "input_cost_per_token_flex": 1,
      "output_cost_per_token_flex": 4, "input_cost_per_token_above_1k_tokens_flex": 1.5}})"));
  Usage usage(10, 1);
  usage.service_tier = "flex";
  EXPECT_THAT(prices.cost("m", usage), is_dollars(14));
  usage.update(Usage(2000, 1));
  EXPECT_THAT(prices.cost("m", usage), is_dollars(3004));
  usage.service_tier = "default";
  usage.cache_write_tokens = 500;
  EXPECT_THAT(prices.cost("m", usage), is_dollars(3000 + 1500 + 8));
  usage.cost = 0.25;
  usage.upstream_cost = 0.5;
  EXPECT_THAT(prices.cost("m", usage), is_dollars(0.75));
}

TEST(Cost, ABareNameFindsItsProvidersEntryOrTheOnlyOne) {
  PriceTable prices;
  prices.set("groq/small", TokenRates(1, 1));
  prices.set("groq/large", TokenRates(2, 2));
  prices.set("cerebras/large", TokenRates(3, 3));
  EXPECT_EQ(prices.find("small"), prices.find("groq/small"));
  EXPECT_EQ(prices.find("large"), nullptr);
  prices.set_provider("cerebras");
  EXPECT_EQ(prices.find("large")->rates.input, 3);
  EXPECT_EQ(prices.find("small"), nullptr);
}

TEST(Cost, KnowsTheThreeProvidersUnderTheirAliases) {
  const PriceTable prices = PriceTable::built_in();
  for (const auto& [model, dollars] : {std::pair{"claude-opus-5-5", 0.006},
                                       {"claude-opus-5", 0.0075},
                                       {"claude-sonnet-5", 0.003},
                                       {"anthropic/claude-haiku-4.5", 0.0015},
                                       {"claude-haiku-4-5@20251001", 0.0015},
                                       {"models/gemini-3.5-flash", 0.0024},
                                       {"gpt-6.3-astra", 0.012},
                                       {"gpt-5.6", 0.008}}) {
    EXPECT_THAT(prices.cost(model, Usage(1000, 100), day(2026, 12)), is_dollars(dollars)) << model;
  }
}

TEST(Cost, IsThatOfTheDayOfTheCall) {
  PriceTable prices = PriceTable::built_in();
  const PriceTable::Time new_year = day(2027, 1);
  EXPECT_EQ(prices.find("gemini-3.8-flash", new_year - std::chrono::seconds(1))->rates.input, 0.75);
  EXPECT_EQ(prices.find("gemini-3.8-flash", new_year)->rates.input, 1.5);

  Price later(TokenRates(2, 2));
  later.since = day(2030, 1);
  prices.set("m", later);
  EXPECT_EQ(prices.find("m", new_year), nullptr);
  prices.set("gemini-3.8-flash", later);
  EXPECT_EQ(prices.find("gemini-3.8-flash", new_year)->rates.input, 1.5);
  prices.set("gemini-3.8-flash", TokenRates(9, 9));
  EXPECT_EQ(prices.find("gemini-3.8-flash", day(2031, 1))->rates.input, 9);
}

TEST(Cost, ChargesLongCacheWritesApartOrIsUnknown) {
  const Usage of_claude =
      usage_in(R"({"prompt_tokens":13000,"completion_tokens":0,"cache_creation_input_tokens":12000,
    "cache_creation":{"ephemeral_1h_input_tokens":10000}})");
  const Usage of_gpt =
      usage_in(R"({"prompt_tokens":13000,"completion_tokens":0,"prompt_tokens_details":
    {"cache_write_tokens":12000,"cache_write_tokens_details":{"ttl_12h_tokens":10000}}})");
  PriceTable prices = PriceTable::built_in();
  EXPECT_THAT(prices.cost("claude-haiku-4-5", of_claude), is_dollars(0.001 + 0.0025 + 0.02));
  EXPECT_THAT(prices.cost("gpt-6.1-terra", of_gpt), is_dollars(0.001 + 0.0025 + 0.025));
  EXPECT_EQ(usage_in(to_json(Usage(of_gpt) += of_gpt)).long_cache_write_tokens, 20000);
  TokenRates rates(1, 1);
  rates.cache_write = 1.25;
  prices.set("m", rates);
  EXPECT_EQ(prices.cost("m", of_claude), std::nullopt);
}

TEST(Cost, OfATierNeedsItsRates) {
  PriceTable prices;
  prices.add_litellm(parse_json(R"({
    "gpt": {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6,
            "input_cost_per_token_ultrafast": 6e-6, "input_cost_per_token_priority": 2e-6},
    "claude": {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6,
               "provider_specific_entry": {"fast": 3}}})"));
  Usage usage(1'000'000, 0);
  for (const auto& [tier, dollars] :
       {std::pair{"default", 1}, {"standard", 1}, {"ultrafast", 6}, {"priority", 2}, {"fast", 2}}) {
    usage.service_tier = tier;
    EXPECT_THAT(prices.cost("gpt", usage), is_dollars(dollars)) << tier;
  }
  usage.service_tier = "flex";
  EXPECT_EQ(prices.cost("gpt", usage), std::nullopt);
  EXPECT_THAT(
      prices.cost(
          "claude",
          usage_in(
              R"({"prompt_tokens":1000000,"completion_tokens":0,"service_tier":"standard","speed":"fast"})")),
      is_dollars(3));
}

TEST(Cost, AddsTheStepsThatTheTotalsOmitAtTheirOwnPrices) {
  PriceTable prices;
  prices.set("m", TokenRates(1e6, 1e6));
  prices.set("dear", TokenRates(10e6, 10e6));
  const auto cost = [&](const std::string& steps) {
    return prices.cost(
        "m", usage_in(R"({"prompt_tokens":1,"completion_tokens":1,"iterations":[)" + steps + "]}"));
  };
  const auto step = [](const std::string& type, const std::string& model, int output = 1) {
    return to_json(boost::json::value{
        {"type", type}, {"model", model}, {"input_tokens", 1}, {"output_tokens", output}});
  };
  EXPECT_THAT(cost(step("message", "m")), is_dollars(2));
  EXPECT_THAT(cost(step("compaction", "", 99) + ',' + step("message", "m")), is_dollars(102));
  EXPECT_THAT(cost(step("advisor_message", "dear")), is_dollars(22));
  EXPECT_THAT(cost(step("message", "m", 4) + ',' + step("fallback_message", "dear")),
              is_dollars(25));
  EXPECT_THAT(cost(step("message", "m", 0) + ',' + step("fallback_message", "dear")),
              is_dollars(20));
  EXPECT_EQ(cost(step("advisor_message", "unknown")), std::nullopt);
}

TEST(Cost, OfXaiIsInTicks) {
  EXPECT_THAT(usage_in(R"({"cost_in_usd_ticks":606534500})").cost, is_dollars(0.06065345));
}

}  // namespace cochat::test::cost_test
