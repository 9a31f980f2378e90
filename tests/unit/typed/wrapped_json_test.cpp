#include <gmock/gmock.h>

#include <cochat/json.hpp>
#include <cochat/partial_json.hpp>
#include <cochat/typed.hpp>

#include "values/json_schema.hpp"

namespace cochat::test::wrapped_json {

const std::string verdict = R"({"why":"<think>a</think> ``` \"b\"","score":3})";

boost::json::value json_of(const std::string& text) {
  ChatCompletion answer;
  answer.choices.emplace_back().message.content = text;
  return answer_json(answer);
}

TEST(WrappedJson, IsReadWholeAndAByteAtATime) {
  for (const std::string& text :
       {verdict, "```json\n" + verdict + "\n```\n", "```" + verdict + "```",
        "<think>Is it {1}? <</think>\n\n" + verdict, " <think></think>```\n" + verdict + "\n```"}) {
    EXPECT_EQ(json_of(text), parse_json(verdict)) << text;
    PartialAnswer partial;
    for (const char byte : text) partial.add(ChatChunk(std::string(1, byte)));
    EXPECT_FALSE(partial.content().failed()) << text;
    EXPECT_EQ(partial.content().value(), parse_json(verdict));
  }
  EXPECT_EQ(json_of("The template opened it.</think>" + verdict), parse_json(verdict));
}

TEST(WrappedJson, IsNeverTakenFromThinkingOrProse) {
  for (const std::string& text :
       {"<think>" + verdict, "Here: " + verdict, std::string("```\n1\n``` or 2")}) {
    EXPECT_THROW(json_of(text), OutputError) << text;
  }
}

TEST(Misfit, NamesThePlaceAndTheKeyword) {
  for (const auto& [schema, good, bad, flaw] : std::initializer_list<std::array<const char*, 4>>{
           {R"({"type":["integer","null"]})", "2.0", "2.5", R"($: breaks "type")"},
           {R"({"enum":[1,"a"]})", "1.0", "2", "enum"},
           {R"({"not":{"const":9}})", "8", "9", "not"},
           {R"({"prefixItems":[{"maximum":1}]})", "[1,2]", "[2]", "$[0]"},
           {R"({"items":[{"maximum":1}]})", "[1,2]", "[2]", "$[0]"},
           {R"({"minimum":1})", "1", "0", "minimum"},
           {R"({"exclusiveMaximum":1})", "0", "1", "exclusiveMaximum"},
           {R"({"multipleOf":0.1})", "0.3", "0.35", "multipleOf"},
           {R"({"maxLength":1})", R"("é")", R"("ab")", "maxLength"},
           {R"({"minItems":2,"uniqueItems":true})", "[1,2]", "[1,1]", "uniqueItems"},
           {R"({"required":["a"]})", R"({"a":null})", "{}", "$.a: is required"},
           {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "1", "oneOf"},
           {R"({"oneOf":[{"type":"string","pattern":"a"},{"type":"string","pattern":"b"}]})",
            R"("a")", "1", "oneOf"},
           {R"({"type":"string","not":{"pattern":"b"},"format":"date"})", R"("a")", "1", "type"},
           {R"({"type":"string","nullable":true})", "null", "1", "type"},
           {R"({"type":"INTEGER"})", "1", "[]", "type"},
           {R"({"properties":{"a":{}},"additionalProperties":false})", R"({"a":1})", R"({"b":1})",
            "$.b: is not allowed"},
           {R"({"type":"array","items":{"$ref":"#"}})", "[[],[[]]]", "[[],[1]]", "$[1][0]: "}}) {
    EXPECT_EQ(values::misfit(parse_json(good), parse_json(schema)), "") << schema;
    EXPECT_THAT(values::misfit(parse_json(bad), parse_json(schema)), testing::HasSubstr(flaw));
  }
  EXPECT_EQ(values::misfit(1, parse_json(R"({"anyOf":[{"$ref":"#"},{"$ref":"#"}]})")), "");
}

/// Why `check_answer()` fails, or "fits".
std::string verdict_on(const ChatCompletion& answer, const ChatRequest& request) {
  try {
    check_answer(answer, request);
  } catch (const OutputError& error) {
    EXPECT_EQ(error.answer(), answer);
    return error.what();
  }
  return "fits";
}

TEST(CheckAnswer, HoldsEachChoiceToTheFormThatWasAskedFor) {
  ChatRequest request;
  ChatCompletion answer;
  answer.choices.resize(2);
  answer.choices[0].message.content = "```json\n[1]\n```";
  Choice& second = answer.choices[1];
  EXPECT_EQ(verdict_on(answer, request), "fits");
  request.response_format = ResponseFormat::json_object;
  EXPECT_THAT(verdict_on(answer, request),
              testing::StartsWith("choice 1: $: the answer is not JSON"));
  EXPECT_THAT(verdict_on(ChatCompletion(), request), testing::HasSubstr("not JSON"));
  second.message.content = "[1, 3]";
  EXPECT_EQ(verdict_on(answer, request), "fits");
  request.response_format.emplace("a", parse_json(R"({"items": {"maximum": 2}})").get_object());
  EXPECT_THAT(verdict_on(answer, request), testing::HasSubstr(R"($[1]: breaks "maximum")"));
  second.message.tool_calls.emplace_back();
  EXPECT_EQ(verdict_on(answer, request), "fits");
  second.finish_reason = FinishReason::length;
  EXPECT_THAT(verdict_on(answer, request), testing::HasSubstr("cut off"));
  second.message.refusal = "No.";
  EXPECT_EQ(verdict_on(answer, request), "choice 1: the model refused: No.");
}

}  // namespace cochat::test::wrapped_json
