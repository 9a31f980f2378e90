#include <cochat/cochat.hpp>

#include "support/async.hpp"
#include "support/peers.hpp"

namespace cochat::test::llama_dialects {

enum class City { oslo };
BOOST_DESCRIBE_ENUM(City, oslo)

struct Place {
  City city = City::oslo;
};
BOOST_DESCRIBE_STRUCT(Place, (), (city))

class LlamaDialect : public testing::TestWithParam<Api> {
 protected:
  void SetUp() override {
    COCHAT_NEEDS(llama);
    ClientConfig config = server.emplace(std::vector<std::string>{"--parallel", "1"}).config();
    config.api = GetParam();
    client.emplace(io.get_executor(), config);
    chat->temperature = 0;
    chat->max_tokens = 16;  // The least that Responses takes.
  }

  /// The route for Messages ignores a bias, but goes on with a call that has been begun.
  void steer_to_a_call() {
    chat->max_tokens = 200;
    chat->tool_choice = ToolChoice::required;
    if (GetParam() == Api::messages) {
      chat->messages.push_back(Message::assistant("<tool_call>\n{"));
    } else {
      chat->extra["logit_bias"] = boost::json::object{{"264", 40}, {"266", 50}};
    }
  }

  std::optional<LlamaServer> server;
  asio::io_context io;
  std::optional<Client> client;
  std::shared_ptr<ChatRequest> chat =
      std::make_shared<ChatRequest>(std::vector{Message::user("hello")});
};

TEST_P(LlamaDialect, GivesTheSameCutOffTextStreamedAndWhole) {
  const ChatCompletion streamed = run(io, collect(client->stream(*chat)));
  EXPECT_NE(streamed.text(), "");
  for (const ChatCompletion& answer : {streamed, run(io, client->complete(*chat))}) {
    EXPECT_EQ(answer.text(), streamed.text());
    EXPECT_EQ(answer.finish_reason(), FinishReason::length);
    EXPECT_EQ(answer.usage.value().completion_tokens, 16);
    EXPECT_EQ(answer.usage.value().prompt_tokens, streamed.usage.value().prompt_tokens);
  }
}

TEST_P(LlamaDialect, MakesAToolRoundTrip) {
  int runs = 0;
  const Tool tool("weather", "", [&](const Place&) {
    ++runs;
    chat->extra.clear();  // The next round gives plain text.
    chat->max_tokens = 3;
    return "rain";
  });
  steer_to_a_call();
  run(io, to_vector(run_tools(*client, chat, {tool})));

  EXPECT_EQ(runs, 1);
  const auto end = chat->messages.end();
  ASSERT_GE(chat->messages.size(), 4U);
  const ToolCall& call = end[-3].tool_calls.at(0);
  EXPECT_EQ(parse_json(call.arguments), write_as_json(Place()));
  EXPECT_EQ(end[-2], Message::tool(call.id, "rain"));
  EXPECT_NE(end[-1].content, "");
}

TEST_P(LlamaDialect, RunsNoCallThatIsCutOff) {
  int runs = 0;
  steer_to_a_call();
  chat->max_tokens = 36;
  const Tool tool("weather", "", [&](const Place&) { ++runs; });
  Accumulator answer;
  for (const ToolEvent& event : run(io, to_vector(run_tools(*client, chat, {tool})))) {
    if (event.chunk() != nullptr) answer.add(*event.chunk());
  }
  EXPECT_EQ(answer.completion().tool_calls().size(), 1U);
  EXPECT_EQ(answer.completion().finish_reason(), FinishReason::length);
  EXPECT_EQ(runs, 0);
}

TEST_P(LlamaDialect, NamesAPromptThatIsTooLong) {
  chat->messages = {Message::user(std::string(6000, 'x'))};
  EXPECT_EQ(error_of(io, collect(client->stream(*chat))).kind(), ErrorKind::context_length);
}

TEST_P(LlamaDialect, ACancelStopsTheServerAndFreesItsOnlySlot) {
  std::stop_source stop;
  CallOptions options;
  options.stop_token = stop.get_token();
  options.observer.on_first_output = [&](const ChatChunk&) { stop.request_stop(); };
  ChatRequest endless = *chat;
  endless.max_tokens = 4000;
  endless.extra["ignore_eos"] = true;
  EXPECT_EQ(error_of(io, collect(client->stream(endless, options))).kind(), ErrorKind::cancelled);
  EXPECT_NE(run(io, client->complete(*chat)).text(), "");
  EXPECT_TRUE(server->await_log("cancel task")) << server->log();
}

INSTANTIATE_TEST_SUITE_P(Apis, LlamaDialect,
                         testing::Values(Api::chat_completions, Api::responses, Api::messages));

}  // namespace cochat::test::llama_dialects
