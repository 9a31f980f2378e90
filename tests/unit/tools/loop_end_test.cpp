#include <cochat/json.hpp>

#include "tool_fixture.hpp"

namespace cochat::test::loop_end_test {

using testing::ElementsAre;
using testing::HasSubstr;

using LoopEnding = ToolLoop;

constexpr const char* one_and_two = R"({"a":1,"b":2})";

TEST_F(LoopEnding, HasOneReasonInEveryForm) {
  options.approve = [](const ToolCall&) -> asio::awaitable<Approval> {
    co_return Approval::postpone();
  };
  const DryRunReply call = DryRunReply("Wait.").tool_call("add", one_and_two);
  const std::vector<std::tuple<DryRunReply, std::string, std::string, std::string>> cases{
      {DryRunReply("Yes."), "answered", "stop", "Yes."},
      {DryRunReply(" \n"), "empty", "empty_reply", "the model's reply was empty"},
      {DryRunReply().reasoning("Hm."), "empty", "empty_reply", "the model's reply was empty"},
      {DryRunReply(call).finish(FinishReason::length), "cut_off", "length", "was cut off"},
      {DryRunReply("A").finish(FinishReason("incomplete")), "cut_off", "incomplete", "early"},
      {DryRunReply().refusal("No."), "refused", "content_filter", "the model refused: No."},
      {DryRunReply("A").finish(FinishReason::content_filter), "refused", "content_filter",
       "filter"},
      {call, "pending", "pending_approval", "a call waits for approval"}};
  for (const auto& [reply, reason, finish, words] : cases) {
    script({reply, reply});
    *chat = asking("Hi");
    const LoopEnd end = run_to_end();
    EXPECT_EQ(to_string(end.reason), reason);
    const bool is_answer = reason == "answered";
    EXPECT_THAT(is_answer ? end.text() : error_of([&] { end.text(); }).what(), HasSubstr(words));
    *chat = asking("Hi");
    const FinishReason joined = run(io, collect(to_chunks(loop()))).finish_reason();
    EXPECT_EQ(joined.name(), finish);
    EXPECT_EQ(ended_early(joined), !is_answer) << finish;
  }
}

TEST_F(LoopEnding, PricesEachRoundByItself) {
  Price price(TokenRates(1e6, 2e6));
  price.long_context[3] = TokenRates(1e9, 1e9);  // Only the sum of the prompts is that long.
  const auto prices = std::make_shared<PriceTable>();
  prices->set("m", price);
  options.prices = prices;
  const ChatChunk usage = ChatChunk().set_usage(Usage(2, 5));
  script({DryRunReply().tool_call("add", one_and_two).chunk(usage), DryRunReply("3").chunk(usage)});
  std::vector<double> totals;
  const std::vector<ToolEvent> events = run(io, to_vector(loop()));
  for (const ToolEvent& event : events) {
    if (event.spent() != nullptr) totals.push_back(event.spent()->dollars().value());
  }
  EXPECT_THAT(totals, ElementsAre(12, 24));
  EXPECT_EQ(to_string(events.back().end()->spent), "4 tokens in, 10 out, $24.000000");
  chat->model = "unpriced";
  EXPECT_EQ(run_to_end().spent.dollars(), std::nullopt);
}

TEST_F(LoopEnding, GivesTheLastRoundAsAStruct) {
  script({DryRunReply("Let me see.").tool_call("add", one_and_two), DryRunReply(R"({"a":3,"b":0})"),
          DryRunReply(R"({"a":3,"b":0})").finish(FinishReason::length)});
  EXPECT_EQ(run(io, complete_as<Sum>(client, chat, tools)).a, 3);
  EXPECT_EQ(backend->calls()[1].request.response_format, response_format_of<Sum>());
  EXPECT_EQ(chat->response_format, std::nullopt);
  EXPECT_EQ(error_of(io, complete_as<Sum>(client, chat, tools)).kind(), ErrorKind::truncated);
}

TEST_F(LoopEnding, SendsTheChatsOwnToolsBesideItsOwn) {
  chat->tools = {ToolDefinition("add", "Old", {}), ToolDefinition("ask", "", {})};
  chat->extra["tools"] = parse_json(R"([{"type":"web_search"},{"function":{"name":"add"}}])");
  run_to_end();
  const boost::json::value sent = parse_json(to_json(backend->calls()[0].request)).at("tools");
  ASSERT_EQ(sent.as_array().size(), 3U);
  EXPECT_EQ(sent.at_pointer("/0/function/name"), "ask");
  EXPECT_EQ(sent.at_pointer("/1/function/description"), "Adds");
  EXPECT_EQ(sent.at_pointer("/2/type"), "web_search");
}

}  // namespace cochat::test::loop_end_test
