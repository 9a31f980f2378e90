#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cochat/json.hpp>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

namespace cochat::test::ask_flags_test {

using testing::HasSubstr;

const std::string loose_schema = R"({"type": "object", "properties": {"n": {"type": "integer"}}})";
const std::string strict_schema = R"({"type": "object", "properties": {"n": {"type": "integer"}},
                                      "required": ["n"], "additionalProperties": false})";

class AskFlags : public testing::Test {
 protected:
  /// The request that `ask` sends with these flags.
  static boost::json::value sent_with(std::vector<std::string> flags) {
    const ScriptServer server(answer_with("{}"));
    flags.insert(flags.begin(), {"ask", "--base-url", server.url()});
    flags.emplace_back("Hi");
    const Finished ask = run_cochat(flags);
    EXPECT_EQ(ask.out, "{}\n") << ask.err;
    return parse_json(server.requests().at(0).body);
  }
  boost::json::value format_for(const std::string& schema) const {
    return sent_with({"--schema", folder.write("schema", schema)})
        .at_pointer("/response_format/json_schema");
  }

  TempDir folder;
};

TEST_F(AskFlags, SchemaIsStrictOnlyIfItCanBe) {
  const boost::json::value format = format_for("\xEF\xBB\xBF" + strict_schema + "\r\n");
  EXPECT_EQ(format.at("schema"), parse_json(strict_schema));
  EXPECT_EQ(format.at("strict"), true);
  EXPECT_EQ(format_for(loose_schema).at("strict"), false);
  EXPECT_EQ(format_for(R"({"type": "string"})").at("strict"), false);
  for (const std::string& list :
       std::vector<std::string>{R"("items": )" + loose_schema, R"("items": {})",
                                R"("uniqueItems": true, "items": {"type": "string"})"}) {
    EXPECT_EQ(format_for(R"({"type": "object", "properties": {"list": {"type": "array", )" + list +
                         R"(}}, "required": ["list"], "additionalProperties": false})")
                  .at("strict"),
              false)
        << list;
  }
}

TEST_F(AskFlags, SchemaMayComeInOpenAisWrapper) {
  const std::string wrapper = R"({"name": "n", "strict": false, "schema": )" + strict_schema + "}";
  EXPECT_EQ(format_for(wrapper), parse_json(wrapper));
  EXPECT_EQ(format_for(R"({"type": "json_schema", "json_schema": )" + wrapper + "}"),
            parse_json(wrapper));
}

TEST_F(AskFlags, SchemaFailsUnlessTheAnswerIsWholeJson) {
  const std::string schema = folder.write("schema", strict_schema);
  EXPECT_EQ(run_cochat({"ask", "--dry-run", "--schema", schema, "Hi"}).out, "{\"n\":1}\n");
  const ScriptServer server(answer_with("Sure!"));
  const Finished ask =
      run_cochat({"ask", "--base-url", server.url(), "--schema", schema, "--json", "Hi"});
  EXPECT_EQ(ask.status, 1);
  EXPECT_THAT(ask.err, HasSubstr("the answer is not JSON"));
  EXPECT_EQ(parse_json(ask.out).at_pointer("/choices/0/message/content"), "Sure!");
}

TEST_F(AskFlags, UnderSchemaWhatIsPrintedWithSuccessIsJson) {
  const std::string schema = folder.write("schema", strict_schema);
  const ScriptServer good(answer_with(R"(<think>Hm</think>```json\n{\"n\":1}\n```)"));
  const Finished ask = run_cochat({"ask", "--base-url", good.url(), "--schema", schema, "Hi"});
  EXPECT_EQ(ask.status, 0);
  EXPECT_EQ(parse_json(ask.out), parse_json(R"({"n":1})"));
  const ScriptServer bad(answer_with("<b>No</b>"));
  EXPECT_EQ(run_cochat({"ask", "--base-url", bad.url(), "--schema", schema, "Hi"}).out,
            "<b>No</b>\n");
}

TEST_F(AskFlags, AMisfitFailsUnderSchemaAndIsToldUnderARequestsOwnFormat) {
  const std::string format =
      R"("response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": )" +
      strict_schema + "}}";
  const ScriptServer server(answer_with(R"({\"n\":\"one\"})"));
  for (const auto& [flag, value] : std::vector<std::pair<std::string, std::string>>{
           {"--schema", folder.write("schema", strict_schema)},
           {"--request", folder.write("request", R"({"messages": [], )" + format + "}")},
           {"--extra-body", '{' + format + '}'}}) {
    const Finished ask = run_cochat({"ask", "--base-url", server.url(), flag, value, "Hi"});
    EXPECT_EQ(ask.status, flag == "--schema" ? 1 : 0);
    EXPECT_EQ(ask.out, "{\"n\":\"one\"}\n");
    EXPECT_THAT(ask.err, HasSubstr(R"($.n: breaks "type")"));
  }
}

TEST_F(AskFlags, ImagesGoAfterThePromptWithTheTypeOfTheirBytes) {
  const boost::json::value sent =
      sent_with({"--image", folder.write("a.png", "\xFF\xD8\xFF"), "--image", "data:,x"});
  EXPECT_EQ(sent.at_pointer("/messages/0/content"), parse_json(R"([{"type": "text", "text": "Hi"},
    {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,/9j/"}},
    {"type": "image_url", "image_url": {"url": "data:,x"}}])"));
}

TEST_F(AskFlags, CostIsThereOnlyIfThePriceIsKnown) {
  const std::string prices = folder.write(
      "prices", R"({"mine": {"input_cost_per_token": 0.5, "output_cost_per_token": 0.25}})");
  const auto ask = [&](const std::string& model) {
    return run_cochat(
        {"ask", "--dry-run", "--json", "--stats", "--prices", prices, "-m", model, "Hi"});
  };
  EXPECT_EQ(parse_json(ask("mine").out).at("cost_usd"), 0.5 + 13 * 0.25);
  EXPECT_THAT(ask("gpt-5").err, HasSubstr("13 out, $0.000131,"));
  EXPECT_FALSE(parse_json(ask("other").out).as_object().contains("cost_usd"));
}

TEST_F(AskFlags, TheCostOfABrokenAnswerIsMarkedAsAnEstimate) {
  const ScriptServer broken(
      [](Exchange& exchange) { exchange.respond(200, text_event("abcdef")); });
  const Finished ask =
      run_cochat({"ask", "--base-url", broken.url(), "-m", "gpt-4o", "--stats", "--json", "Hi"});
  EXPECT_EQ(parse_json(ask.out).at_pointer("/usage/estimated"), true);
  EXPECT_THAT(ask.err, HasSubstr("5 tokens in, 2 out"));
  EXPECT_THAT(ask.err, HasSubstr("(estimated)"));
}

TEST_F(AskFlags, ABadFileIsNamedWithItsMistake) {
  const std::string list = folder.write("list", "[]");
  const std::vector<std::vector<std::string>> cases{
      {"--schema", list, "must be an object"},
      {"--schema", folder.write("broken", "{\n,"), "line 2"},
      {"--image", list, "not a PNG"},
      {"--image", folder.path("missing"), "No such file"},
      {"--prices", list, "found no prices"},
  };
  for (const std::vector<std::string>& each : cases) {
    const Finished ask = run_cochat({"ask", "--dry-run", each[0], each[1], "Hi"});
    EXPECT_EQ(ask.status, 2);
    EXPECT_THAT(ask.err, testing::AllOf(HasSubstr(each[1]), HasSubstr(each[2])));
  }
}

TEST_F(AskFlags, ARequestGoesAsWrittenButForWhatFlagsChange) {
  const std::string file = folder.write("request", R"({"max_completion_tokens": 5, "logprobs": 1,
      "seed": "x", "messages": [{"role": "assistant", "content": "a", "reasoning": "hm"}]})");
  const boost::json::value sent =
      sent_with({"--request", file, "--max-tokens", "7", "--seed", "3"});
  EXPECT_EQ(sent.at("max_completion_tokens"), 7);
  EXPECT_EQ(sent.at("seed"), 3);
  EXPECT_EQ(sent.at("logprobs"), 1);
  EXPECT_EQ(sent.at_pointer("/messages/0/reasoning"), "hm");
}

TEST_F(AskFlags, SendsTheReasoningEffort) {
  EXPECT_EQ(sent_with({"--reasoning-effort", "low"}).at("reasoning_effort"), "low");
}

TEST_F(AskFlags, NoAdaptLetsARefusalStand) {
  const ScriptServer server(
      [](Exchange& exchange) { exchange.respond(400, "unknown stream_options"); });
  EXPECT_EQ(run_cochat({"ask", "--base-url", server.url(), "--no-adapt", "Hi"}).status, 1);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(AskFlags, AModelThatIsNotFoundBringsTheServersList) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(exchange.number == 1 ? 404 : 200, R"({"data": [{"id": "a"}, {"id": "b"}]})");
  });
  EXPECT_THAT(run_cochat({"ask", "--base-url", server.url(), "Hi"}).err,
              HasSubstr("the server has these models: a, b\n"));
}

}  // namespace cochat::test::ask_flags_test
