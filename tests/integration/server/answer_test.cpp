#include <atomic>
#include <chrono>
#include <string>

#include "served.hpp"

namespace cochat::test::served_answer_tests {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using ServedAnswer = Served;

/// Gives chunks of 1 KiB for as long as it is pulled.
class Flood : public Backend {
 public:
  async_generator<ChatChunk> stream(ChatRequest, CallOptions) override {
    for (;; ++pulled) co_yield ChatChunk(std::string(1024, 'x'));
  }

  std::atomic<int> pulled = 0;
};

TEST_F(ServedAnswer, EachFrameArrivesBeforeTheNextExists) {
  start({DryRunReply("one").hold(gate).text(" two")});
  RawCaller caller = call(stream_request);
  caller.wait_for("one");
  gate.release();
  const RawResponse response = caller.take_response();
  EXPECT_THAT(response.header("Content-Type"), StartsWith("text/event-stream"));
  EXPECT_EQ(response.frames().text(), "one two");
  EXPECT_TRUE(response.frames().is_done);

  const ServedCall served = next_call();
  EXPECT_EQ(served.end.outcome, Outcome::finished);
  EXPECT_EQ(served.end.usage.value().completion_tokens, 2);
  EXPECT_LE(served.first_token.value(), served.duration);
}

TEST_F(ServedAnswer, ACallerThatDoesNotStreamGetsOneBodyWithEveryChoice) {
  const ChatChunk call(ChoiceDelta(1).set_tool_calls({{3, "", "f", "{}"}}));
  start({DryRunReply().reasoning("hm").text("one two").chunk(call)});
  const RawResponse response = ask(post(chat(R"(,"n":2)")));
  EXPECT_EQ(response.json("/object"), "chat.completion");
  EXPECT_EQ(response.json("/model"), "m");
  EXPECT_EQ(response.json("/choices/0/message/content"), "one two");
  EXPECT_EQ(response.json("/choices/0/finish_reason"), "stop");
  EXPECT_EQ(response.json("/choices/1/message/reasoning_content"), "hm");
  EXPECT_NE(response.json("/choices/1/message/tool_calls/0/id"), "");
  EXPECT_TRUE(response.json("/usage/total_tokens").is_int64());
}

TEST_F(ServedAnswer, AFailureBeforeOutputHasItsStatusAndRetryAfter) {
  ErrorDetails details;
  details.retry_after = 1500ms;
  details.request_id = "id\r\nSet-Cookie: a";
  const ChatChunk role(ChoiceDelta().set_role(Role::assistant));
  start({DryRunReply().chunk(role).fail(Error(ErrorKind::rate_limit, "slow down", details))});
  RawCaller caller = call();
  const RawResponse response = caller.ask(stream_request);
  EXPECT_EQ(response.status(), 429);
  EXPECT_EQ(response.header("Retry-After"), "2");
  EXPECT_EQ(response.header("Set-Cookie"), "");
  EXPECT_EQ(response.json("/error/message"), "slow down");
  EXPECT_EQ(response.json("/error/code"), "rate_limit_exceeded");
  EXPECT_EQ(next_call().end.outcome, Outcome::failed);
  EXPECT_TRUE(caller.ask(stream_request).frames().is_done);
}

TEST_F(ServedAnswer, ALaterFailureIsAFrameOrElseTheStatusOfABody) {
  const DryRunReply cut = DryRunReply("one").fail(Error(ErrorKind::timeout, "too slow"));
  start({cut, cut});
  const Frames frames = ask(stream_request).frames();
  EXPECT_EQ(frames.text(), "one");
  EXPECT_THAT(frames.all("/error/code"), ElementsAre("timeout"));
  EXPECT_FALSE(frames.is_done);
  EXPECT_EQ(ask(post(chat())).status(), 504);
}

TEST_F(ServedAnswer, SilenceBringsTheHeadAndThenComments) {
  config.times.hold_head = 5ms;
  config.times.keep_alive = 5ms;
  start({DryRunReply().hold(gate).fail(Error(ErrorKind::server, "late"))});
  RawCaller caller = call(stream_request);
  caller.wait_for(": keep-alive\n\n\r\ne\r\n: keep-alive\n\n");
  gate.release();
  const RawResponse response = caller.take_response();
  EXPECT_EQ(response.status(), 200);
  EXPECT_THAT(response.frames().all("/error/message"), ElementsAre("late"));
}

TEST_F(ServedAnswer, CommentsFollowOutputThoughTheHeadCouldWaitForever) {
  config.times.hold_head = Timeouts::never;
  config.times.keep_alive = 5ms;
  start({DryRunReply("one").hold(gate)});
  RawCaller caller = call(stream_request);
  caller.wait_for(": keep-alive");
  gate.release();
  EXPECT_EQ(caller.take_response().frames().text(), "one");
}

TEST_F(ServedAnswer, AHangUpCancelsASilentBackend) {
  config.times.keep_alive = config.times.hold_head = Timeouts::never;
  start(std::vector(4, DryRunReply("one").hold(gate)));
  for (const std::string& request : {stream_request, post(chat())}) {
    for (const char* unread : {"", "GET /health"}) {
      const std::size_t before = backend->call_count();
      RawCaller caller = call(request);
      while (backend->call_count() == before) std::this_thread::yield();
      caller.send(unread);
      caller.close();
      EXPECT_EQ(next_call().end.outcome, Outcome::cancelled);
      EXPECT_EQ(backend->cancelled_count(), before + 1);
    }
  }
}

TEST_F(ServedAnswer, AReaderThatStallsStopsThePullingAndIsDropped) {
  config.times.stall = 200ms;
  const auto flood = std::make_shared<Flood>();
  start(Client(flood));
  RawCaller caller = call(stream_request);
  EXPECT_EQ(next_call().end.outcome, Outcome::cancelled);
  EXPECT_LT(flood->pulled, 2000);
  EXPECT_THROW(caller.take_response(), boost::system::system_error);
}

TEST_F(ServedAnswer, AnAnswerLargerThanEveryBufferArrivesWhole) {
  const std::string large(3 << 20, 'y');
  const DryRunReply reply = DryRunReply("a").chunk(ChatChunk(large)).text("b");
  start({reply, reply});
  RawCaller caller = call();
  EXPECT_TRUE(caller.ask(stream_request).frames().text() == 'a' + large + 'b');
  EXPECT_EQ(caller.ask(post(chat())).json("/choices/0/message/content").as_string().size(),
            large.size() + 2);
}

TEST_F(ServedAnswer, AnHttp10StreamEndsWithItsConnection) {
  start({DryRunReply("one")});
  std::string request = stream_request;
  request.replace(request.find("1.1"), 3, "1.0");
  const RawResponse response = ask(request);
  EXPECT_EQ(response.header("Connection"), "close");
  EXPECT_EQ(response.header("Transfer-Encoding"), "");
  EXPECT_EQ(response.frames().text(), "one");
}

TEST_F(ServedAnswer, TheCallThatWouldPassTheBudgetFailsAndTheRestGoOn) {
  config.limits.memory_bytes = 1 << 20;
  const DryRunReply large = DryRunReply("a").chunk(ChatChunk(std::string(600 << 10, 'y')));
  start({DryRunReply("one").hold(gate).text(" two"), large, large});
  RawCaller bystander = call(stream_request);
  bystander.wait_for("one");

  const Frames frames = ask(stream_request).frames();
  EXPECT_EQ(frames.text(), "a");
  EXPECT_THAT(frames.all("/error/message"), ElementsAre(HasSubstr("memory budget")));
  const RawResponse whole = ask(post(chat()));
  EXPECT_EQ(whole.status(), 503);
  EXPECT_EQ(whole.json("/error/code"), "limit");
  EXPECT_EQ(ask(post(chat(R"(,"x":")" + std::string(2 << 20, 'z') + '"'))).status(), 503);

  gate.release();
  EXPECT_EQ(bystander.take_response().frames().text(), "one two");
  for (int i = 0; i < 20; ++i) ASSERT_EQ(ask(post(chat())).status(), 200);
}

}  // namespace cochat::test::served_answer_tests
