#include <cochat/partial_json.hpp>

#include "crossing.hpp"

namespace cochat::test::endings {

std::string block(const std::string& start, const std::string& delta, bool is_incomplete = false) {
  return typed_event("content_block_start", R"("index":0,"content_block":)" + start) +
         typed_event("content_block_delta", R"("index":0,"delta":)" + delta) +
         typed_event("content_block_stop",
                     is_incomplete ? R"("index":0,"incomplete":true)" : R"("index":0)");
}

std::string call_block(const std::string& id, bool is_incomplete = false) {
  return block(R"({"type":"tool_use","name":"f","id":")" + id + "\"}",
               R"({"type":"input_json_delta","partial_json":"{\"for\":\")" + id + R"(\"}"})",
               is_incomplete);
}

std::string text_block(const std::string& text, bool is_incomplete = false) {
  return block(R"({"type":"text"})", R"({"type":"text_delta","text":")" + text + "\"}",
               is_incomplete);
}

Decoded claudes(const std::string& blocks, const std::string& reason) {
  return decode(blocks +
                    typed_event("message_delta", R"("delta":{"stop_reason":")" + reason + "\"}") +
                    typed_event("message_stop"),
                in_dialect("messages"));
}

Decoded with_withdrawn_blocks() {
  return claudes(
      text_block("No", true) + text_block("Yes") + call_block("bad", true) + call_block("good"),
      "tool_use");
}

void expect_only_good_blocks(const ChatCompletion& answer) {
  EXPECT_EQ(answer.text(), "Yes");
  EXPECT_THAT(answer.choices.at(0).message.tool_calls,
              ElementsAre(ToolCall("good", "f", R"({"for":"good"})")));
}

TEST(AnIncompleteBlock, IsNotInTheAnswer) {
  const Decoded decoded = with_withdrawn_blocks();
  expect_only_good_blocks(decoded.answer());
  Accumulator stored;
  PartialAnswer partial;
  for (const ChatChunk& chunk : decoded.chunks) {
    stored.add(chunk_from_json(parse_json(to_json(chunk))));
    partial.add(chunk);
  }
  expect_only_good_blocks(stored.completion());
  EXPECT_EQ(partial.arguments()[0].value().at("for"), "good");
  EXPECT_EQ(
      claudes(call_block("bad", true) + text_block("Yes"), "end_turn").answer().finish_reason(),
      FinishReason::stop);
}

TEST(AnIncompleteBlock, ReachesNoCallerAsAGoodOne) {
  const std::vector<ChatChunk> chunks = with_withdrawn_blocks().chunks;
  for (const char* caller : {"chat", "responses", "messages"}) {
    expect_only_good_blocks(decode(served_in(caller, chunks, false), in_dialect(caller)).answer());
  }
  const std::string stream = served_in("messages", chunks);
  EXPECT_THAT(stream, HasSubstr(R"("index":1,"incomplete":true)"));
  expect_only_good_blocks(decode(stream, in_dialect("messages")).answer());
  for (const char* caller : {"chat", "responses"}) {
    EXPECT_THAT(error_of([&] { served_in(caller, chunks); }).what(), HasSubstr("took back"));
  }
}

TEST(AnIncompleteBlock, IsNotInAnAnswerThatCochatMends) {
  const Crossing call("chat", "messages",
                      R"("functions":[{"name":"f"}],"response_format":{"type":"json_object"})");
  const auto said = [&](const std::string& blocks, const std::string& reason) {
    const Decoded decoded = call.answered(
        blocks + typed_event("message_delta", R"("delta":{"stop_reason":")" + reason + "\"}"));
    return parse_json(served_in("chat", decoded.chunks, false)).at_pointer("/choices/0/message");
  };
  EXPECT_EQ(
      said(text_block("```\\n[", true) + text_block("```\\n{}```") + call_block("bad", true) +
               call_block("good"),
           "tool_use"),
      parse_json(
          R"({"role":"assistant","content":"{}","function_call":{"name":"f","arguments":"{\"for\":\"good\"}"}})"));
  EXPECT_EQ(said(call_block("bad"), "schema_enforcement_failed"),
            parse_json(R"({"role":"assistant","content":""})"));
}

TEST(AnIncompleteText, IsNotInTheOutputThatACallerOfResponsesSendsBack) {
  const std::string stream = served_in(
      "responses", claudes(text_block("No", true) + text_block("Yes"), "end_turn").chunks);
  EXPECT_THAT(stream.substr(stream.rfind("data: ")),
              testing::AllOf(HasSubstr("Yes"), testing::Not(HasSubstr("No"))));
}

TEST(AnEarlyEnd, LeavesNoCallAndReachesACallerOfMessagesAsItCame) {
  for (const std::string reason :
       {"schema_enforcement_failed", "server_timeout", "compaction", "novel"}) {
    const Decoded decoded = claudes(text_block("a") + call_block("c"), reason);
    EXPECT_TRUE(ended_early(decoded.answer().finish_reason())) << reason;
    EXPECT_THAT(decoded.answer().to_message().tool_calls, testing::IsEmpty());
    EXPECT_EQ(parse_json(served_in("messages", decoded.chunks, false)).at("stop_reason"),
              json::value(reason));
  }
}

TEST(ACallThatBrokeItsSchema, FailsTheAnswerOfACallerWhoHasNoSignForThat) {
  const std::vector<ChatChunk> chunks =
      claudes(call_block("c"), "schema_enforcement_failed").chunks;
  for (const char* caller : {"chat", "responses"}) {
    for (const bool is_streamed : {false, true})
      EXPECT_THROW(served_in(caller, chunks, is_streamed), Error);
  }
  EXPECT_EQ(
      parse_json(served_in("responses", claudes(call_block("c"), "server_timeout").chunks, false))
          .at("status"),
      "incomplete");
}

TEST(APartialMessage, KeepsOnlyWholeCalls) {
  const auto piece = [](int index, const std::string& arguments) {
    return delta_event(R"("tool_calls":[{"index":)" + std::to_string(index) +
                       R"(,"function":{"name":"f","arguments":")" + arguments + "\"}}]");
  };
  const auto count = [](const std::string& stream) {
    return decode(stream).answer().to_message().tool_calls.size();
  };
  EXPECT_EQ(count(piece(0, "[1]") + piece(1, "[")), 1U);
  EXPECT_EQ(count(piece(0, "[1]") + piece(1, "")), 1U);
  EXPECT_EQ(count(piece(0, "[1]") + piece(1, "[") + text_event("", "length") + done_event), 1U);
  EXPECT_EQ(count(piece(0, "[1]") + piece(1, "[") + text_event("", "tool_calls") + done_event), 2U);
  EXPECT_EQ(count(piece(0, "[1]") + piece(1, "") + done_event), 2U);
}

std::string item_event(const std::string& step, const std::string& id,
                       const std::string& arguments) {
  return typed_event("response.output_item." + step,
                     R"("item":{"type":"function_call","call_id":"c","name":"f","id":")" + id +
                         R"(","arguments":")" + arguments + "\"}");
}

Decoded gpts(const std::string& events) {
  return decode(events + typed_event("response.completed", R"("response":{})"),
                in_dialect("responses"));
}

TEST(FinalArguments, MustMeanWhatWasStreamed) {
  const std::string streamed =
      item_event("added", "a", "") + typed_event("response.function_call_arguments.delta",
                                                 R"("item_id":"a","delta":"{\"x\": 1, \"y\": 2}")");
  EXPECT_EQ(gpts(streamed + item_event("done", "a", R"({\"y\":2.0,\"x\":1})"))
                .answer()
                .tool_calls()[0]
                .arguments,
            R"({"x": 1, "y": 2})");
  EXPECT_EQ(gpts(streamed + item_event("done", "a", R"({\"x\":1,\"y\":3})")).error,
            ErrorKind::malformed);
  for (const auto& [pieces, whole] : {std::pair{"[1][1]", "[1]"}, {"[1]]", "[1]"}, {"[1", "{}"}}) {
    const std::string delta = typed_event("response.function_call_arguments.delta",
                                          R"("item_id":"a","delta":")" + std::string(pieces) + '"');
    EXPECT_EQ(gpts(delta + item_event("done", "a", whole)).error, ErrorKind::malformed) << pieces;
  }
}

TEST(ArgumentsBeforeTheirCall, WaitForItsIdAndName) {
  const Decoded decoded =
      gpts(typed_event("response.function_call_arguments.delta", R"("item_id":"a","delta":"[1]")") +
           item_event("added", "a", ""));
  EXPECT_THAT(decoded.chunks.at(0).tool_calls(), ElementsAre(ToolCallDelta(0, "c", "f", "")));
  EXPECT_THAT(decoded.answer().tool_calls(), ElementsAre(ToolCall("c", "f", "[1]")));
}

TEST(CallsWithOneId, AreOneOnlyIfTheyAreTheSame) {
  const std::string first =
      item_event("added", "a", "") + item_event("done", "a", "[1]") + item_event("added", "b", "");
  EXPECT_EQ(gpts(first + item_event("done", "b", "[1]")).answer().tool_calls().size(), 1U);
  EXPECT_EQ(gpts(first + item_event("done", "b", "[2]")).answer().tool_calls().size(), 2U);
}

TEST(ACustomCallOfResponses, IsACallAndGoesBackWithItsResult) {
  const std::string input = R"("item_id":"i","delta":)";
  const Decoded decoded = gpts(
      typed_event("response.output_item.added",
                  R"("item":{"type":"custom_tool_call","id":"i","call_id":"c","name":"sql"})") +
      typed_event("response.custom_tool_call_input.delta", input + R"("SELECT")") +
      typed_event("response.custom_tool_call_input.delta", input + R"(" 1")"));
  const Message message = decoded.answer().to_message();
  EXPECT_EQ(message.tool_calls.at(0).extra.at("custom"),
            parse_json(R"({"name":"sql","input":"SELECT 1"})"));
  EXPECT_EQ(
      decode(served_in("responses", decoded.chunks), in_dialect("responses")).answer().to_message(),
      message);
  const json::value sent =
      sent_in("responses", ChatRequest({message, Message::tool("c", "1")})).at("input");
  EXPECT_EQ(sent, parse_json(
                      R"([{"type":"custom_tool_call","call_id":"c","name":"sql","input":"SELECT 1"},
    {"type":"custom_tool_call_output","call_id":"c","output":"1"}])"));
  EXPECT_EQ(received_in("responses", json::object{{"input", sent}}).messages.at(0).tool_calls,
            message.tool_calls);
}

}  // namespace cochat::test::endings
