#include <cochat/adaptors.hpp>
#include <cochat/json.hpp>
#include <cochat/think_tags.hpp>

#include "tool_fixture.hpp"

namespace cochat::test::loop_retry_test {

using testing::_;
using testing::ElementsAre;
using testing::IsEmpty;

using LoopRetry = ToolLoop;

Error broken(ErrorKind kind = ErrorKind::truncated) {
  ErrorDetails details;
  details.retry_after = std::chrono::milliseconds(0);
  return {kind, "broken", details};
}

ChatChunk with_item(TurnItem::Kind kind, std::size_t begin = 0, std::size_t end = 0) {
  Turn turn;
  TurnItem& item = turn.items.emplace_back();
  item.kind = kind;
  item.begin = begin;
  item.end = end;
  item.is_withdrawn = begin < end;
  return ChatChunk(ChoiceDelta().set_turn(turn));
}

TEST_F(LoopRetry, AsksTheSameAgainAsANewRound) {
  chat->tool_choice = ToolChoice::required;
  int told = 0;
  options.call.observer.on_retry = [&](const RetryInfo&) { ++told; };
  script({DryRunReply().reasoning("Hm").fail(broken()),
          DryRunReply().tool_call("add", R"({"a":1,"b":2})").fail(broken(ErrorKind::server)),
          DryRunReply("Done.")});
  const std::vector<ToolEvent> events = run(io, to_vector(loop()));
  EXPECT_EQ(std::ranges::count_if(events, &ToolEvent::retry), 2);
  EXPECT_EQ(told, 2);
  EXPECT_EQ(events.back().round(), 3);
  EXPECT_TRUE(events.back().end()->spent.usage.is_estimated);
  EXPECT_EQ(backend->calls()[2].request, backend->calls()[0].request);
  EXPECT_THAT(transcript(), ElementsAre("assistant: Done."));
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(LoopRetry, KeepsToItsLimitsForEachAnswer) {
  const DryRunReply breaks = DryRunReply().reasoning("Hm").fail(broken());
  const DryRunReply calls = DryRunReply().tool_call("add", "{}");
  const auto requests = [&](std::vector<DryRunReply> replies) {
    script(std::move(replies));
    EXPECT_STREQ(error_of(io, collect(loop())).what(), "broken");
    return backend->call_count();
  };
  EXPECT_EQ(requests({breaks, breaks, calls, breaks, breaks, breaks}), 6U);
  options.max_rounds = 2;
  EXPECT_EQ(requests({breaks, breaks}), 2U);
  options.call.timeouts.total = std::chrono::milliseconds(0);
  EXPECT_EQ(requests({breaks}), 1U);
  options.call.timeouts.total.reset();
  options.call.max_retries = 0;
  EXPECT_EQ(requests({breaks}), 1U);
}

TEST_F(LoopRetry, NeverRepeatsWhatWasReadOrRunOrAlreadyRetried) {
  // A stage may hide a server tool from the loop.
  options.stage = [](async_generator<ChatChunk> all) {
    return filter(std::move(all), [](const ChatChunk& chunk) { return chunk.items().empty(); });
  };
  for (const DryRunReply& reply :
       {DryRunReply("It").fail(broken()), DryRunReply().refusal("No").fail(broken()),
        DryRunReply().chunk(with_item(TurnItem::Kind::server_call)).fail(broken()),
        DryRunReply().fail(broken(ErrorKind::server)),
        DryRunReply().reasoning("Hm").fail(broken(ErrorKind::quota))}) {
    script({reply});
    EXPECT_STREQ(error_of(io, collect(loop())).what(), "broken");
    EXPECT_EQ(backend->call_count(), 1U);
  }
}

TEST_F(LoopRetry, TakesThinkTagsForReasoning) {
  options.stage = [](async_generator<ChatChunk> one) { return split_think_tags(std::move(one)); };
  script({DryRunReply("<think>Let me see").fail(broken()), DryRunReply("Yes.")});
  EXPECT_EQ(run_to_end().text(), "Yes.");
}

TEST_F(LoopRetry, TakesTextBackIfItMay) {
  options.retry_after_text = true;
  script({DryRunReply("Café.").tool_call("add", "{}"), DryRunReply("It was").fail(broken()),
          DryRunReply("It is not").chunk(with_item(TurnItem::Kind::text, 5, 9)).text(" so.")});
  EXPECT_EQ(run(io, collect(to_chunks(loop()))).text(), "Café.\n\nIt is so.");
  EXPECT_THAT(transcript(), ElementsAre(_, _, "assistant: It is so."));
}

TEST_F(LoopRetry, KeepsHalfAnAnswerUntilThereIsAnotherButNeverSendsIt) {
  for (const DryRunReply& half : {DryRunReply("The cause").fail(broken()),
                                  DryRunReply("The cause").finish(FinishReason::length),
                                  DryRunReply("The cause").hold(DryRunGate())}) {
    *chat = asking("Hi");
    script({half, DryRunReply().fail(broken(ErrorKind::quota)), DryRunReply(),
            DryRunReply("A race.")});
    Consumer(io, loop()).cancel();
    *chat = request_from_json(parse_json(to_json(*chat)));
    EXPECT_EQ(Consumer(io, loop()).failure, ErrorKind::quota);
    EXPECT_THAT(transcript(), ElementsAre("assistant: The cause"));
    answer(*chat);
    run_to_end();
    EXPECT_EQ(chat->messages.back(), Message::assistant("A race."));
    EXPECT_EQ(chat->messages.size(), 2U);
    for (const DryRunCall& call : backend->calls()) EXPECT_EQ(call.request.messages.size(), 1U);
  }
}

TEST_F(LoopRetry, SendsHalfAnAnswerThatTheUserRepliedToAndADeliberatePrefill) {
  script({DryRunReply("The cause").fail(broken())});
  error_of(io, collect(loop()));
  chat->messages.push_back(Message::user("Go on."));
  chat->messages.push_back(Message::assistant("Well,"));
  run_to_end();
  EXPECT_THAT(backend->calls()[1].request.messages,
              ElementsAre(_, Message::assistant("The cause"), _, Message::assistant("Well,")));
}

}  // namespace cochat::test::loop_retry_test
