#include <boost/asio/multiple_exceptions.hpp>
#include <cochat/json.hpp>
#include <cochat/think_tags.hpp>
#include <set>

#include "support/patterns.hpp"
#include "tool_fixture.hpp"

namespace cochat::test::tool_loop_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* one_and_two = R"({"a":1,"b":2})";

TEST(Tool, TakesPlainAndAwaitableHandlersOfEveryKindOfResult) {
  asio::io_context io;
  const auto result = [&](const Tool& tool) { return run(io, tool.call(one_and_two)); };
  EXPECT_EQ(result(Tool("t", "", [](Sum sum) { return sum; })), one_and_two);
  EXPECT_EQ(result(Tool("t", "", [](const Sum&) { return "text"; })), "text");
  EXPECT_EQ(result(Tool("t", "", [](const Sum&) {})), "done");
  EXPECT_EQ(result(Tool("t", "", [](const Sum&) -> asio::awaitable<void> { co_return; })), "done");
  const auto later = [word = std::string(40, 'x')](const Sum& sum) -> asio::awaitable<std::string> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    co_return word.substr(0, sum.b);
  };
  asio::awaitable<std::string> outlives_its_tool = Tool("t", "", later).call(one_and_two);
  EXPECT_EQ(run(io, std::move(outlives_its_tool)), "xx");

  const ToolDefinition definition("raw", "Takes anything", boost::json::object());
  const Tool raw(definition,
                 [](const boost::json::object& arguments) { return arguments.at("b"); });
  EXPECT_EQ(result(raw), "2");
  EXPECT_EQ(raw.definition(), definition);
}

TEST(Tool, WithNoParameterTakesBlankArguments) {
  asio::io_context io;
  const Tool tool("t", "", [] { return true; });
  EXPECT_EQ(run(io, tool.call(" ")), "true");
  EXPECT_EQ(tool.definition().strict, true);
  EXPECT_EQ(*tool.definition().parameters, parse_json(R"({"type": "object", "properties": {},
     "additionalProperties": false})"));
}

TEST_F(ToolLoop, RunsACallAndSendsItsResultBack) {
  script({DryRunReply("Wait.").tool_call("add", one_and_two), DryRunReply("Three.")});
  chat->tool_choice = ToolChoice::required;
  std::vector<std::string> seen;
  for (const ToolEvent& event : run(io, to_vector(loop()))) {
    std::string text(event.chunk() != nullptr ? event.chunk()->text() : "");
    if (event.call() != nullptr) text = "call " + event.call()->name;
    if (event.result() != nullptr) text = "result " + event.result()->content;
    if (!text.empty()) seen.push_back(std::to_string(event.round()) + " " + text);
  }
  EXPECT_THAT(seen, ElementsAre("1 Wait.", "1 call add", "1 result 3", "2 Three."));
  EXPECT_THAT(transcript(),
              ElementsAre(R"(assistant: Wait.add{"a":1,"b":2})", "tool: 3", "assistant: Three."));
  const std::vector<DryRunCall> calls = backend->calls();
  EXPECT_THAT(calls[0].request.tools, ElementsAre(tools[0].definition()));
  EXPECT_EQ(calls[0].request.tool_choice, ToolChoice(ToolChoice::required));
  EXPECT_EQ(calls[1].request.tool_choice, std::nullopt);
  EXPECT_EQ(calls[1].request.messages.at(2), Message::tool("call_1_0", "3"));
}

TEST_F(ToolLoop, RunsCallsTogetherButAnExclusiveOneAloneAndKeepsTheirOrder) {
  for (const char* name : {"a", "b", "d"}) add_slow_tool(name);
  add_slow_tool("c").set_exclusive();
  DryRunReply reply;
  for (const char* name : {"a", "b", "c", "d"}) reply.tool_call(name, "");
  script({reply, DryRunReply("Done.")});
  Consumer consumer(io, loop());
  for (const char* name : {"b", "a", "c", "d"}) {
    let_end(name);
    consumer.advance();
  }
  EXPECT_THAT(log, ElementsAre("start a", "start b", "end b", "end a", "start c", "end c",
                               "start d", "end d"));
  EXPECT_THAT(transcript(),
              ElementsAre("assistant: a{}b{}c{}d{}", "tool: a is done", "tool: b is done",
                          "tool: c is done", "tool: d is done", "assistant: Done."));
}

TEST_F(ToolLoop, TellsTheModelWhatWentWrongInATranscriptThatServersAccept) {
  tools.emplace_back("fail", "", []() -> int { throw ToolError("out of paper"); });
  tools.emplace_back("both", "", []() -> int {  // As `&&` does when both its sides throw.
    throw asio::multiple_exceptions(std::make_exception_ptr(ToolError("out of ink")));
  });
  script({DryRunReply()
              .tool_call("nope", "{}")
              .tool_call("add", R"({"a":1,"b":"2"})")
              .tool_call("add", "{'a")
              .tool_call("fail", "{}")
              .tool_call("both", "{}"),
          DryRunReply("Sorry.")});
  for (const ToolEvent& event : run(io, to_vector(loop()))) {
    EXPECT_TRUE(event.result() == nullptr || event.result()->is_error);
  }
  EXPECT_THAT(
      transcript(),
      ElementsAre(R"(assistant: nope{}add{"a":1,"b":"2"}add{}fail{}both{})",
                  R"(tool: Error: there is no tool named "nope"; the tools are add, fail, both)",
                  HasSubstr("Error: $.b: expected an integer"), testing::EndsWith(": {'a"),
                  "tool: Error: out of paper", "tool: Error: out of ink", "assistant: Sorry."));
}

TEST_F(ToolLoop, NeverRunsACallOfAnAnswerThatWasCutOffOrBroken) {
  const DryRunReply start = DryRunReply("Wait.").tool_call("add", one_and_two);
  script({DryRunReply(start).finish(FinishReason::length),
          DryRunReply(start).finish(FinishReason("model_length")),
          DryRunReply(start).fail(Error(ErrorKind::truncated, "cut")),
          DryRunReply().reasoning("Hm").tool_call("add", "").finish(FinishReason("incomplete"))});
  EXPECT_EQ(Consumer(io, loop()).failure, std::nullopt);
  EXPECT_EQ(Consumer(io, loop()).failure, std::nullopt);
  EXPECT_EQ(Consumer(io, loop()).failure, ErrorKind::truncated);
  EXPECT_EQ(Consumer(io, loop()).failure, std::nullopt);
  EXPECT_THAT(log, IsEmpty());
  EXPECT_EQ(transcript(), std::vector<std::string>{"assistant: Wait."});
}

TEST_F(ToolLoop, StopsAtTheRoundLimit) {
  DryRunConfig config;
  config.reply = [](const ChatRequest&) { return DryRunReply().tool_call("add", one_and_two); };
  use(config);
  const Error error = error_of(io, to_vector(loop()));
  EXPECT_EQ(error.kind(), ErrorKind::limit);
  EXPECT_THAT(error.what(), HasSubstr("max_rounds"));
  EXPECT_EQ(backend->call_count(), 10U);
  EXPECT_EQ(transcript().back(), "tool: 3");
}

TEST_F(ToolLoop, MakesUpIdsThatAreMissingOrRepeated) {
  ChoiceDelta delta;
  delta.set_tool_calls({{0, "", "add", one_and_two},
                        {1, "call10001", "add", one_and_two},
                        {2, "call10001", "add", one_and_two}});
  script({DryRunReply().chunk(ChatChunk(delta)), DryRunReply("Done.")});
  run(io, to_vector(loop()));
  std::set<std::string> ids;
  for (std::size_t i = 0; i < 3; ++i) {
    ids.insert(chat->messages[1].tool_calls.at(i).id);
    EXPECT_EQ(chat->messages.at(2 + i).tool_call_id, chat->messages[1].tool_calls[i].id);
  }
  const auto made_up = MatchesPattern("call_cochat_[0-9a-f]{24}");
  EXPECT_THAT(ids, ElementsAre("call10001", made_up, made_up));
}

TEST_F(ToolLoop, SendsReasoningAndThoughtSignaturesBack) {
  const ChatChunk chunk = chunk_from_json(parse_json(R"({"choices": [{"delta": {
    "reasoning": "Hm.", "reasoning_opaque": "sealed", "annotations": [1], "tool_calls": [
    {"id": "c", "function": {"name": "add"}, "extra_content": {"signature": "s"}}]}}]})"));
  script({DryRunReply().chunk(chunk), DryRunReply("Done.")});
  run(io, to_vector(loop()));
  const boost::json::value sent = parse_json(to_json(backend->calls()[1].request.messages[1]));
  EXPECT_EQ(sent.at("reasoning"), "Hm.");
  EXPECT_EQ(sent.at("reasoning_opaque"), "sealed");
  EXPECT_EQ(sent.at_pointer("/tool_calls/0/extra_content/signature"), "s");
  EXPECT_FALSE(sent.as_object().contains("annotations"));
}

TEST_F(ToolLoop, PassesEachAnswerThroughTheStage) {
  script({DryRunReply("<think>Hm.</think>Yes.")});
  options.stage = [](async_generator<ChatChunk> one) { return split_think_tags(std::move(one)); };
  run(io, to_vector(loop()));
  EXPECT_THAT(transcript(), ElementsAre("assistant: Yes."));
}

TEST_F(ToolLoop, RefusesWhatItCannotRun) {
  EXPECT_THAT(error_of(io, to_vector(run_tools(client, nullptr, {}))).what(), HasSubstr("null"));
  tools.push_back(tools[0]);
  EXPECT_THAT(error_of(io, to_vector(loop())).what(), HasSubstr("two tools are named \"add\""));
  options.max_rounds = 0;
  EXPECT_THAT(error_of(io, to_vector(loop())).what(), HasSubstr("max_rounds"));
  chat->n = 2;
  EXPECT_THAT(error_of(io, to_vector(loop())).what(), HasSubstr("n must be 1"));
  EXPECT_EQ(backend->call_count(), 0U);
}

TEST_F(ToolLoop, BecomesOneAnswerWithOneFinishAndSummedUsage) {
  script({DryRunReply("Wait.").tool_call("add", one_and_two), DryRunReply("It is three.")});
  const std::vector<ChatChunk> chunks = run(io, to_vector(to_chunks(loop())));
  const ChatCompletion completion = merged(chunks);
  EXPECT_EQ(completion.text(), "Wait.\n\nIt is three.");
  EXPECT_THAT(completion.tool_calls(), IsEmpty());
  EXPECT_EQ(completion.finish_reason(), FinishReason::stop);
  EXPECT_EQ(completion.usage, Usage(1 + 4, 3 + 3));
  EXPECT_EQ(completion.model, "m");
  const auto finishes = [](const ChatChunk& chunk) {
    return chunk.finish_reason() != FinishReason::none;
  };
  EXPECT_EQ(std::ranges::count_if(chunks, finishes), 1);
}

TEST_F(ToolLoop, AsOneAnswerGivesTheUsageSoFarBeforeAFailure) {
  script({DryRunReply().tool_call("add", one_and_two),
          DryRunReply("It").fail(Error(ErrorKind::server, "down"))});
  const Consumer consumer(io, to_chunks(loop()));
  EXPECT_EQ(consumer.failure, ErrorKind::server);
  const Usage usage = merged(consumer.items).usage.value();
  EXPECT_TRUE(usage.is_estimated);
  EXPECT_GT(usage.prompt_tokens, 1);
  EXPECT_EQ(usage.completion_tokens, 2 + 1);
  EXPECT_EQ(merged(consumer.items).finish_reason(), FinishReason::none);
}

}  // namespace cochat::test::tool_loop_test
