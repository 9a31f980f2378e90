#include <cochat/cochat.hpp>
#include <memory>

#include "support/async.hpp"
#include "support/patterns.hpp"
#include "support/peers.hpp"

namespace cochat::test::llama_agent_test {

enum class Colour { red, green };
BOOST_DESCRIBE_ENUM(Colour, red, green)

struct Lamp {
  Colour colour = Colour::red;
  bool on = false;
};
BOOST_DESCRIBE_STRUCT(Lamp, (), (colour, on))
COCHAT_DESCRIBE_FIELD(Lamp, on, "Whether it shines")

struct Room {
  Lamp lamp;
  std::optional<Colour> walls;
};
BOOST_DESCRIBE_STRUCT(Room, (), (lamp, walls))

class LlamaAgent : public testing::Test {
 protected:
  void SetUp() override {
    COCHAT_NEEDS(llama);
    client.emplace(io.get_executor(), server.emplace().config());
    chat->messages = {Message::user("Light the room.")};
    chat->seed = 1;
    chat->max_tokens = 400;
  }

  std::optional<LlamaServer> server;
  asio::io_context io;
  std::optional<Client> client;
  std::shared_ptr<ChatRequest> chat = std::make_shared<ChatRequest>();
};

TEST_F(LlamaAgent, MakesAToolRoundTrip) {
  std::vector<Lamp> asked;
  const Tool tool("lamp", "Sets the lamp", [&](const Lamp& lamp) {
    asked.push_back(lamp);
    chat->logit_bias = {{264, -100}, {266, -100}};  // The next round gives plain text.
    chat->max_tokens = 5;
    return "set";
  });
  chat->tool_choice = ToolChoice::required;
  chat->logit_bias = {{264, 40}, {266, 50}};
  const ChatCompletion answer = run(io, collect(to_chunks(run_tools(*client, chat, {tool}))));

  ASSERT_EQ(asked.size(), 1U);
  ASSERT_EQ(chat->messages.size(), 4U);
  const ToolCall& call = chat->messages[1].tool_calls.at(0);
  EXPECT_EQ(parse_json(call.arguments), write_as_json(asked[0]));
  EXPECT_EQ(chat->messages[2], Message::tool(call.id, "set"));
  EXPECT_THAT(answer.text(), testing::EndsWith(chat->messages[3].content));
  EXPECT_GT(answer.usage.value().output_tokens(), 5);
}

TEST_F(LlamaAgent, RunsNoCallOfAnAnswerThatIsCutOff) {
  int runs = 0;
  const Tool tool("lamp", "Sets the lamp", [&](const Lamp&) { ++runs; });
  chat->tool_choice = ToolChoice::required;
  chat->logit_bias = {{264, 40}};
  const ChatCompletion answer = run(io, collect(to_chunks(run_tools(*client, chat, {tool}))));
  EXPECT_EQ(answer.finish_reason(), FinishReason::length);
  EXPECT_EQ(runs, 0);
}

TEST_F(LlamaAgent, GivesATypedAnswerWholeAndInPieces) {
  const Room room = run(io, complete_as<Room>(*client, *chat));
  chat->response_format = response_format_of<Room>();
  PartialAnswer partial;
  for (const ChatChunk& chunk : run(io, to_vector(client->stream(*chat)))) partial.add(chunk);
  EXPECT_EQ(partial.content().value(), write_as_json(room));

  chat->max_tokens = 3;
  EXPECT_EQ(error_of(io, complete_as<Room>(*client, *chat)).kind(), ErrorKind::truncated);
}

// The model never answers, so the agent works until its round limit, in a context that holds a
// few rounds. It is told neither that size nor why an answer was cut off.
TEST(LlamaCodingAgent, CompactsItsWayThroughAHundredRounds) {
  COCHAT_NEEDS(llama);
  const LlamaServer server({"--ctx-size", "3072", "--parallel", "1"}, "busy");
  const TempDir folder;
  folder.write("notes.txt", "Nothing.");
  std::string notes;
  // A round takes about 200 tokens, so the context ends in a prompt for one and an answer for
  // another.
  for (const std::size_t padding : {0, 70, 140}) {
    const std::string task = "Tidy up" + std::string(padding, '.');
    const Finished agent = run_program({program_path("coding_agent"), folder.path(), task},
                                       {{"OPENAI_BASE_URL", server.url()},
                                        {"OPENAI_MODEL", "tiny"},
                                        {"COCHAT_EXTRA_BODY", R"({"temperature": 0})"}});
    EXPECT_THAT(agent.err, testing::EndsWith("at the limit of 100 rounds (max_rounds)\n"));
    EXPECT_THAT(agent.err, ContainsPattern(R"((summarising the old rounds.*){5})"));
    notes += agent.err;
  }
  EXPECT_THAT(notes, testing::HasSubstr("the answer ran into the end of the context"));
}

}  // namespace cochat::test::llama_agent_test
