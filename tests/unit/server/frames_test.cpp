#include "support/frames.hpp"

#include <cochat/answer.hpp>
#include <cochat/completion.hpp>
#include <random>
#include <string>
#include <vector>

#include "support/async.hpp"

namespace cochat::test::frames_tests {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

async_generator<ChatChunk> play(std::vector<ChatChunk> chunks, std::optional<Error> error) {
  for (ChatChunk& chunk : chunks) co_yield std::move(chunk);
  if (error) throw Error(*error);
}

ChatChunk wire(std::string_view json) { return chunk_from_json(parse_json(json)); }
ChatChunk ending(FinishReason reason) { return ChatChunk(ChoiceDelta().set_finish_reason(reason)); }
ChatChunk calling(ToolCallDelta call) { return ChatChunk(ChoiceDelta().set_tool_calls({call})); }

class SseFrames : public testing::Test {
 protected:
  Frames frames_of(std::vector<ChatChunk> chunks, std::optional<Error> error = std::nullopt) {
    std::string text;
    for (const std::string& frame : run(io, to_vector(sse_frames(play(chunks, error), options)))) {
      EXPECT_EQ(frame.find("\n\n"), frame.size() - 2);
      text += frame;
    }
    return Frames(text);
  }

  void record_hooks() {
    options.observer.on_first_output = [this](const ChatChunk&) { heard.emplace_back("output"); };
    options.observer.on_usage = [this](const Usage&) { heard.emplace_back("usage"); };
    options.observer.on_end = [this](const CallEnd& end) {
      heard.emplace_back(std::array{"finished", "failed", "cancelled"}[int(end.outcome)]);
    };
  }

  asio::io_context io;
  AnswerOptions options;
  std::vector<std::string> heard;
};

TEST_F(SseFrames, EveryFrameHasTheFirstIdAndTheModelThatWasAskedFor) {
  options.model = "asked";
  const Frames frames = frames_of({ChatChunk("a").set_id("one").set_model("sent").set_created(7),
                                   ChatChunk("b").set_id("two").set_created(8), ChatChunk("c")});
  EXPECT_THAT(frames.all("/id"), ElementsAre("one", "one", "one"));
  EXPECT_THAT(frames.all("/created"), ElementsAre("7", "7", "7"));
  EXPECT_THAT(frames.all("/model"), ElementsAre("asked", "asked", "asked"));
  EXPECT_THAT(frames.all("/object"), Each("chat.completion.chunk"));
  EXPECT_TRUE(frames.is_done);
}

TEST_F(SseFrames, MakesUpOneIdForEachAnswer) {
  const std::vector<std::string> ids = frames_of({ChatChunk("a"), ChatChunk("b")}).all("/id");
  EXPECT_THAT(ids, ElementsAre(StartsWith("chatcmpl-"), ids.at(0)));
  EXPECT_NE(frames_of({ChatChunk("a")}).all("/id").at(0), ids.at(0));
}

TEST_F(SseFrames, TheRoleComesFirstAndOnceForEachChoice) {
  const ChatChunk both = ChatChunk("a").add_choice(ChoiceDelta(1).set_content("b"));
  const ChatChunk again(ChoiceDelta().set_role(Role("model")).set_content("c"));
  const Frames frames = frames_of({both, again});
  EXPECT_THAT(frames.all("/choices/0/index"), ElementsAre("0", "1", "0"));
  EXPECT_THAT(frames.all("/choices/0/delta"),
              ElementsAre(R"({"role":"assistant","content":"a"})",
                          R"({"role":"assistant","content":"b"})", R"({"content":"c"})"));
}

TEST_F(SseFrames, AnEmptyAnswerStillHasAChoice) {
  const Frames frames = frames_of({});
  EXPECT_THAT(frames.all("/choices/0/delta/role"), ElementsAre("assistant"));
  EXPECT_TRUE(frames.is_done);
}

TEST_F(SseFrames, ToolCallsGetDenseIndexesAndOneIdEach) {
  const Frames frames = frames_of({calling({5, "", "f", "{"}), calling({2, "given", "g", "{}"}),
                                   calling({5, "late", "", "}"})});
  const std::string call = "/choices/0/delta/tool_calls/0/";
  EXPECT_THAT(frames.all(call + "index"), ElementsAre("0", "1", "0"));
  EXPECT_THAT(frames.all(call + "id"), ElementsAre(StartsWith("call_"), "given"));
  EXPECT_THAT(frames.all(call + "type"), ElementsAre("function", "function"));
}

TEST_F(SseFrames, ReasoningHasOneName) {
  const Frames frames = frames_of({wire(R"({"choices":[{"delta":{"reasoning":"hm"}}]})")});
  EXPECT_THAT(frames.all("/choices/0/delta/reasoning_content"), ElementsAre("hm"));
  EXPECT_THAT(frames.all("/choices/0/delta/reasoning"), IsEmpty());
}

TEST_F(SseFrames, TheFinishReasonComesOnceAndAfterAllText) {
  const Frames frames =
      frames_of({ending(FinishReason::tool_calls), ChatChunk("late"), ending(FinishReason::stop)});
  EXPECT_THAT(frames.all("/choices/0/finish_reason"), ElementsAre("null", "null", "tool_calls"));
}

TEST_F(SseFrames, UsageIsTheLastFrameAndOnlyIfAskedFor) {
  const std::vector chunks{ChatChunk("a").set_usage(Usage(3, 1)),
                           ending(FinishReason::stop).set_usage(Usage(3, 2))};
  EXPECT_THAT(frames_of(chunks).all("/usage"), IsEmpty());
  options.include_usage = true;
  const Frames frames = frames_of(chunks);
  EXPECT_THAT(frames.all("/usage/total_tokens"), ElementsAre("5"));
  EXPECT_EQ(frames.all("/choices").back(), "[]");
}

TEST_F(SseFrames, UnmodelledMembersPassThroughAndEveryFrameHasAChoice) {
  const Frames frames = frames_of({
      wire(R"({"choices":[],"prompt_filter_results":[1]})"),
      wire(R"({"choices":[{"delta":{"content":"a","audio":2},"token_ids":[3]}]})"),
      wire(R"({"choices":[],"progress":4})"),
      wire(R"({"choices":[{"delta":{},"finish_reason":"stop","stop_reason":5}]})"),
      wire(R"({"choices":[],"timings":6})"),
  });
  EXPECT_THAT(frames.all("/choices/0/finish_reason"), ElementsAre("null", "null", "stop"));
  EXPECT_THAT(frames.all("/prompt_filter_results"), ElementsAre("[1]"));
  EXPECT_THAT(frames.all("/choices/0/delta/audio"), ElementsAre("2"));
  EXPECT_THAT(frames.all("/choices/0/token_ids"), ElementsAre("[3]"));
  EXPECT_THAT(frames.all("/progress"), ElementsAre("4"));
  EXPECT_EQ(frames.events.back().at_pointer("/choices/0/stop_reason"), 5);
  EXPECT_EQ(frames.events.back().at("timings"), 6);
}

TEST_F(SseFrames, TextCannotEndAFrame) {
  options.model = "m\n\ndata: [DONE]";
  const Frames frames = frames_of({ChatChunk("\n\ndata: [DONE]\n\n\xff")});
  EXPECT_EQ(frames.text(), "\n\ndata: [DONE]\n\n\xEF\xBF\xBD");
}

TEST_F(SseFrames, AFailureIsOneRedactedFrameAndNoDone) {
  const Error error(ErrorKind::truncated, "cut off, sk-proj-abcdefghijklmnopqrstuvwxyz012345");
  const Frames frames = frames_of({ChatChunk("a")}, error);
  EXPECT_EQ(frames.text(), "a");
  EXPECT_THAT(frames.all("/error/code"), ElementsAre("truncated"));
  EXPECT_THAT(frames.all("/error/message"), ElementsAre(Not(HasSubstr("abcdefgh"))));
  EXPECT_FALSE(frames.is_done);
}

TEST_F(SseFrames, OnlyAProvidersPolicyCodeReplacesTheStableOne) {
  const auto code_for = [this](ErrorKind kind, const std::string& theirs) {
    ErrorDetails details;
    details.provider_code = theirs;
    return frames_of({ChatChunk("a")}, Error(kind, "no", details)).all("/error/code").at(0);
  };
  EXPECT_EQ(code_for(ErrorKind::content_filter, "cyber_policy"), "cyber_policy");
  EXPECT_EQ(code_for(ErrorKind::server, "cyber_policy"), "cyber_policy");
  EXPECT_EQ(code_for(ErrorKind::content_filter, "400"), "content_filter");
  EXPECT_EQ(code_for(ErrorKind::server, "gpu_on_fire"), "server_error");
}

TEST_F(SseFrames, HooksHearOfExactlyOneEnd) {
  record_hooks();
  frames_of({ChatChunk("a"), ChatChunk("b").set_usage(Usage(1, 2))});
  frames_of({}, Error(ErrorKind::server, "no"));
  const auto leave_early = [](async_generator<std::string> frames) -> asio::awaitable<void> {
    co_await frames.next();
  };
  run(io, leave_early(sse_frames(play({ChatChunk("a")}, std::nullopt), options)));
  io.poll();
  EXPECT_THAT(heard, ElementsAre("output", "usage", "finished", "failed", "output", "cancelled"));
}

TEST_F(SseFrames, RandomAnswersMergeAsTheirChunksDo) {
  std::mt19937 dice(7);
  for (int round = 0; round < 100; ++round) {
    std::vector<ChatChunk> chunks;
    Accumulator sent;
    for (int i = 0; i < 12; ++i) {
      ChoiceDelta choice(static_cast<int>(dice() % 3));
      const std::string text(dice() % 3, "a\"\n\\"[dice() % 4]);
      if (dice() % 2 == 0) choice.set_content(text);
      if (dice() % 4 == 0) choice.set_reasoning(text);
      if (dice() % 4 == 0) choice.set_tool_calls({{0, "id", "", text}});
      if (dice() % 4 == 0)
        choice.set_finish_reason(dice() % 2 ? FinishReason::stop : FinishReason::tool_calls);
      sent.add(chunks.emplace_back(choice));
    }
    Accumulator received;
    for (const auto& event : frames_of(chunks).events) received.add(chunk_from_json(event));
    ASSERT_EQ(received.completion().choices, sent.completion().choices) << round;
  }
}

TEST(AnswerOptions, ComeFromARequestsBody) {
  const auto options_of = [](const std::string& members) {
    const boost::json::value body = parse_json(R"({"messages":[],)" + members + '}');
    return ServedRequest::from_json(Api::chat_completions, body).answer;
  };
  const AnswerOptions options =
      options_of(R"("model":"m","stream":true,"stream_options":{"include_usage":true})");
  EXPECT_EQ(options.model, "m");
  EXPECT_TRUE(options.stream && options.include_usage);
  EXPECT_FALSE(options_of(R"("stream":null)").stream);
  const Error error = error_of([&] { options_of(R"("stream":1)"); });
  EXPECT_EQ(error.details().param, "stream");
}

TEST_F(SseFrames, TwoPiecesOfOneCallInAChunkBecomeOne) {
  const Frames frames = frames_of({ChatChunk(ChoiceDelta().set_tool_calls(
      {ToolCallDelta(0, "a", "f", "{"), ToolCallDelta(0, "", "", "}")}))});
  EXPECT_THAT(frames.all("/choices/0/delta/tool_calls/0/function/arguments"), ElementsAre("{}"));
}

TEST_F(SseFrames, ACallsNameComesWholeAndOnce) {
  const Frames frames = frames_of({calling({0, "a", "ge", ""}), calling({0, "", "t", ""}),
                                   calling({0, "", "", "{}"}), calling({1, "b", "put", ""})});
  EXPECT_THAT(frames.all("/choices/0/delta/tool_calls/0/function/name"), ElementsAre("get", "put"));
}

TEST_F(SseFrames, AListWithoutIndexesComesOnceAndWhole) {
  const ChatChunk cited =
      wire(R"({"choices":[{"delta":{"content":"a","annotations":[{"u":1}]}}]})");
  const Frames frames = frames_of({cited, cited, ending(FinishReason::stop)});
  EXPECT_THAT(frames.all("/choices/0/delta/content"), ElementsAre("a", "a"));
  EXPECT_THAT(frames.all("/choices/0/delta/annotations"), ElementsAre(R"([{"u":1},{"u":1}])"));
}

}  // namespace cochat::test::frames_tests
