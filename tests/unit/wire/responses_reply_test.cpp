#include "turn_events.hpp"

namespace cochat::test::responses_reply {

std::string step(const std::string& type, const std::string& members = "") {
  return typed_event("response." + type, members);
}

std::string ending(const std::string& members = "") {
  return step("completed", R"("response":{)" + members + "}");
}

Decoded read(const std::string& body, const wire::Expectation& expected = {}) {
  return decode(body, in_dialect("responses", expected));
}

ChatCompletion answer_of(const std::string& body, const wire::Expectation& expected = {}) {
  const Decoded decoded = read(body, expected);
  EXPECT_EQ(decoded.message, "");
  return decoded.answer();
}

const std::string hello = step("output_text.delta", R"("delta":"Hello")");

TEST(ResponsesReply, GivesNoChunkBeforeThereIsSomethingToSay) {
  const std::string created =
      step("created", R"("response":{"id":"r","model":"m","created_at":5.0})");
  EXPECT_TRUE(
      read(created + step("output_item.added", R"("item":{"type":"message"})")).chunks.empty());
  const ChatChunk first = read(created + hello).chunks.at(0);
  EXPECT_EQ(first.id(), "r");
  EXPECT_EQ(first.model(), "m");
  EXPECT_EQ(first.created(), 5);
  EXPECT_EQ(first.choices()[0].role(), Role::assistant);
}

TEST(ResponsesReply, AnIncompleteAnswerOrCallEndedEarly) {
  const std::string cut_call =
      R"("output":[{"type":"function_call","call_id":"c","name":"f","status":"incomplete"}])";
  for (const std::string& end : {step("incomplete", R"("response":{})"), ending(cut_call)}) {
    const FinishReason reason = answer_of(hello + end).finish_reason();
    EXPECT_EQ(reason.name(), "incomplete");
    EXPECT_TRUE(ended_early(reason));
  }
  EXPECT_FALSE(ended_early(answer_of(hello + ending()).finish_reason()));
}

TEST(ResponsesReply, KnowsAnEventByItsNameAndSkipsUnknownOnes) {
  EXPECT_EQ(answer_of("event: response.output_text.delta\ndata: {\"delta\":\"a\"}\n\n"
                      "event: ping\ndata: alive\n\n" +
                      step("novel.thing") + ending())
                .text(),
            "a");
}

TEST(ResponsesReply, FindsItemsWhoseIdsChange) {
  const ChatCompletion answer = answer_of(
      step("output_item.added", R"("output_index":0,"item":{"type":"message","id":"1"})") +
      step("output_text.delta", R"("output_index":0,"item_id":"2","delta":"a")") +
      step("output_item.done",
           R"("output_index":0,"item":{"type":"message","id":"3","content":[{"text":"ab"}]})") +
      step("output_text.delta", R"("output_index":0,"item_id":"4","delta":"c")") +
      ending(R"("output":[{"type":"message","id":"5","content":[{"text":"ab"}]}])"));
  EXPECT_EQ(answer.text(), "ab\n\nc");
}

TEST(ResponsesReply, KeepsCallsApartThatHaveNoIndex) {
  const auto call = [](const std::string& event, const std::string& id,
                       const std::string& arguments) {
    return step("output_item." + event, R"("item":{"type":"function_call","name":"f","call_id":")" +
                                            id + R"(","arguments":")" + arguments + "\"}");
  };
  const ChatCompletion answer = answer_of(
      call("added", "a", "") + call("added", "b", "") +
      step("function_call_arguments.delta", R"("item_id":"a","delta":"[1")") +
      step("function_call_arguments.delta", R"("delta":"[2")") + call("done", "c", "[3]") +
      call("done", "a", "[1]") +
      ending(R"("output":[{"type":"function_call","call_id":"d","name":"g","arguments":"[4]"},
                          {"type":"function_call","call_id":"b","name":"f","arguments":"[2]"}])"));
  EXPECT_THAT(answer.to_message().tool_calls,
              ElementsAre(ToolCall("a", "f", "[1]"), ToolCall("b", "f", "[2]"),
                          ToolCall("c", "f", "[3]"), ToolCall("d", "g", "[4]")));
  EXPECT_EQ(answer.finish_reason(), FinishReason::tool_calls);
}

TEST(ResponsesReply, TakesFromADoneEventOnlyWhatExtendsTheText) {
  const auto after = [](const std::string& members) {
    const std::string start = step("output_text.delta", R"("content_index":0,"delta":"Hel")");
    return std::string(answer_of(start + step("output_text.done", members) + ending()).text());
  };
  EXPECT_EQ(after(R"("content_index":0,"text":"Hello")"), "Hello");
  EXPECT_EQ(after(R"("content_index":1,"text":"Hello")"), "Hello");
  EXPECT_EQ(after(R"("content_index":0,"text":"Jello")"), "Hel");
  EXPECT_EQ(after(R"("content_index":0,"text":"H")"), "Hel");
  EXPECT_EQ(after(R"("content_index":1,"text":"p")"), "Help");
}

TEST(ResponsesReply, TakesReasoningInTheFormThatComesFirst) {
  const std::string item =
      R"({"type":"reasoning","summary":[{"text":"short"}],"content":[{"text":"long"}]})";
  EXPECT_EQ(answer_of(step("reasoning_summary_text.delta", R"("delta":"sh")") +
                      step("reasoning.delta", R"("delta":"long")") +
                      step("output_item.done", R"("item":)" + item) + ending())
                .reasoning(),
            "short");
  EXPECT_EQ(answer_of(R"({"status":"completed","output":[)" + item + "]}").reasoning(), "long");
}

TEST(ResponsesReply, CommentaryIsReasoningWhenTheContentMustParse) {
  const std::string body = R"({"output":[
      {"type":"message","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]},
      {"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"{}"}]}]})";
  EXPECT_EQ(answer_of(body).text(), "Looking.\n\n{}");
  const ChatCompletion answer = answer_of(body, {.is_json = true});
  EXPECT_EQ(answer.text(), "{}");
  EXPECT_EQ(answer.reasoning(), "Looking.");
  EXPECT_EQ(sent_in("responses", ChatRequest({answer.to_message()}))
                .at_pointer("/input/0/content/0/text"),
            "Looking.");
}

TEST(ResponsesReply, GivesRefusalsCitationsAndLogprobsOnce) {
  const Choice choice =
      answer_of(
          step("output_text.delta", R"("delta":"a","logprobs":[{"token":"a","logprob":-1}])") +
          step("output_text.annotation.added", R"("annotation":{"url":"1"})") +
          step("refusal.delta", R"("delta":"N")") +
          step("output_item.done",
               R"("item":{"type":"message","content":[{"text":"a","logprobs":[{"token":"a"}],
           "annotations":[{"url":"1"},{"url":"2"}]},{"refusal":"No"}]})") +
          ending())
          .choices.at(0);
  EXPECT_EQ(choice.message.refusal, "No");
  EXPECT_EQ(choice.message.extra.at("annotations"), parse_json(R"([{"url":"1"},{"url":"2"}])"));
  EXPECT_THAT(choice.logprobs.content, ElementsAre(TokenLogprob("a", -1)));
}

TEST(ResponsesReply, NamesWhyTheAnswerEnded) {
  const auto reason = [](const std::string& end) {
    return std::string(answer_of(hello + end, {.max_tokens = 3}).finish_reason().name());
  };
  const auto incomplete = [](const std::string& why) {
    return step("incomplete", R"("response":{"incomplete_details":{"reason":")" + why + "\"}}");
  };
  EXPECT_EQ(reason(ending(R"("usage":{"output_tokens":2})")), "stop");
  EXPECT_EQ(reason(ending(R"("usage":{"output_tokens":3})")), "length");
  EXPECT_EQ(reason(incomplete("max_output_tokens")), "length");
  EXPECT_EQ(reason(incomplete("content_filter")), "content_filter");
  EXPECT_EQ(reason(incomplete("steered")), "steered");
  EXPECT_EQ(reason(incomplete("tired")), "incomplete");
  EXPECT_EQ(reason(ending(R"("status":"incomplete")")), "incomplete");
}

TEST(ResponsesReply, ReadsUsage) {
  Usage expected(10, 5);
  expected.cached_tokens = 4;
  expected.cache_write_tokens = 3;
  expected.reasoning_tokens = 2;
  expected.service_tier = "flex";
  EXPECT_EQ(answer_of(ending(R"("service_tier":"flex","usage":{"input_tokens":10,"output_tokens":5,
      "input_tokens_details":{"cached_tokens":4,"cache_write_tokens":3},
      "output_tokens_details":{"reasoning_tokens":2}})"))
                .usage,
            expected);
}

TEST(ResponsesReply, NamesEachFailure) {
  using enum ErrorKind;
  for (const auto& [body, kind] : std::vector<std::pair<std::string, ErrorKind>>{
           {hello + done_event, truncated},
           {R"({"status":"queued","output":[]})", truncated},
           {R"({"status":"cancelled","output":[]})", server},
           {R"({"status":"failed","output":[],"error":{"code":"invalid_prompt","message":"x"}})",
            invalid_request},
           {step("failed", R"("response":{"error":{"code":"invalid_image_url","message":"x"}})"),
            invalid_request},
           {event(R"({"type":"error","code":"context_length_exceeded","message":"x"})"),
            context_length},
           {event(R"({"error":{"code":429,"message":"x"}})"), rate_limit},
           {text_event("chat"), malformed},
           {typed_event("message_start"), malformed},
           {R"({"type":"message","content":[]})", malformed}}) {
    EXPECT_EQ(read(body).error, kind) << body;
  }
}

TEST(ResponsesReply, GivesNoTextAfterAFailureThatAwaitsItsCause) {
  const Decoded decoded = read(hello + hello + hello + step("failed", R"("response":{})") + hello);
  EXPECT_EQ(decoded.answer().text(), "HelloHelloHello");
  EXPECT_EQ(decoded.error, ErrorKind::server);
}

TEST(ResponsesReply, JoinsASurrogatePairAcrossDeltas) {
  const auto piece = [](const std::string& text) {
    return step("output_text.delta", R"("delta":")" + text + '"');
  };
  EXPECT_EQ(answer_of(piece("a\\ud83d") + piece("\\ude00\\ud83d") + ending()).text(),
            "a😀" + replacement);
  EXPECT_EQ(
      answer_of(piece("\\ud83d") + step("output_text.done", R"("text":"😀")") + ending()).text(),
      "😀");
}

TEST(ResponsesReply, BoundsItemsAndCallsButNotText) {
  Delivery small = in_dialect("responses");
  small.limits.event_bytes = 4000;
  small.limits.tool_calls = 2;
  const auto error_after = [&](const std::string& event, int times) {
    std::string body;
    for (int i = 0; i < times; ++i) body += event;
    return decode(body + ending(), small).error;
  };
  EXPECT_EQ(error_after(hello, 2000), std::nullopt);
  EXPECT_EQ(error_after(step("output_item.added", R"("item":{"type":"message"})"), 50),
            ErrorKind::limit);
  const std::string call = step("output_item.added", R"("item":{"type":"function_call"})");
  EXPECT_EQ(error_after(call, 2), std::nullopt);
  EXPECT_EQ(error_after(call, 3), ErrorKind::limit);
}

}  // namespace cochat::test::responses_reply
