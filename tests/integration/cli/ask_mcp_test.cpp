#include <csignal>

#include "support/mcp.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

namespace cochat::test::ask_mcp_test {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class AskMcp : public testing::Test {
 protected:
  /// The offline model calls the tools that the prompt names.
  std::vector<std::string> command(std::vector<std::string> words,
                                   const boost::json::array& traits = {}) const {
    words.insert(words.begin(), {program_path("cochat"), "ask", "--dry-run", "--mcp",
                                 write_mcp_file(folder, traits)});
    return words;
  }

  TempDir folder;
};

TEST_F(AskMcp, ListsTheToolsIfNoneIsAllowed) {
  for (const auto& words : {command({"s__echo"}), command({"--allow-tool", "ech", "s__echo"})}) {
    const Finished ask = run_program(words);
    EXPECT_EQ(ask.status, 2);
    EXPECT_THAT(ask.err, AllOf(HasSubstr("--allow-tool"), HasSubstr("\n  s/echo")));
    EXPECT_EQ(ask.out, "");
  }
  EXPECT_THAT(run_program(command({"--allow-tool", "t/*", "Hi"})).err, HasSubstr("which has: s\n"));
  EXPECT_THAT(run_cochat({"ask", "--dry-run", "--allow-tool", "*", "Hi"}).err, HasSubstr("--mcp"));
}

TEST_F(AskMcp, OffersOnlyAllowedToolsAndKeepsStepsOutOfTheAnswer) {
  for (const char* flag : {"--stats", "--no-stream"}) {
    const Finished ask = run_program(
        command({flag, "--allow-tool", "s/e*o", "--allow-tool", "ecko", "s__echo s__about"}));
    EXPECT_EQ(ask.status, 0);
    EXPECT_THAT(ask.err, AllOf(HasSubstr("[calling s/echo {}]"), Not(HasSubstr("s/about")),
                               HasSubstr("no tool matches --allow-tool ecko")));
    EXPECT_THAT(ask.out, AllOf(HasSubstr("tools/call"), Not(HasSubstr("calling"))));
  }
}

TEST_F(AskMcp, AServersTextStaysOnItsLine) {
  const std::string reply =
      R"({"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"a\u001b[2J\ncochat: b\u202e"}]}})";
  const Finished ask = run_program(
      command({"--verbose", "--allow-tool", "say",
               "s__say " + to_json(boost::json::object{{"text", "\x1b[1m\n" + reply}})}));
  EXPECT_THAT(ask.err, AllOf(HasSubstr("[s/say: a␛[2J cochat: b\uFFFD]\n"), HasSubstr("s ! ␛[1m\n"),
                             HasSubstr("s > {\"jsonrpc\""), Not(HasSubstr("\x1b"))));
}

TEST_F(AskMcp, WithASchemaOnlyTheLastReplyIsTheAnswer) {
  const ScriptServer model([](Exchange& exchange) {
    exchange.begin();
    if (exchange.number == 1) {
      exchange.chunk(
          text_event("Let me look.") +
          event(
              R"({"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"s__echo","arguments":"{}"}}]},"finish_reason":"tool_calls"}]})"));
    } else {
      exchange.chunk(text_event("{}", "stop"));
    }
    exchange.chunk(event(R"({"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":2}})") +
                   done_event);
    exchange.end();
  });
  const Finished ask = run_cochat(
      {"ask", "--base-url", model.url(), "-m", "m", "--mcp", write_mcp_file(folder), "--allow-tool",
       "*", "--stats", "--schema", folder.write("schema.json", R"({"type": "object"})"), "Hi"});
  EXPECT_EQ(ask.status, 0) << ask.err;
  EXPECT_EQ(ask.out, "{}\n");
  EXPECT_THAT(ask.err, HasSubstr("20 tokens in, 4 out"));
}

TEST_F(AskMcp, TheRoundLimitAndATimeoutAreTold) {
  const Finished ask = run_program(
      command({"--allow-tool", "*", "--max-rounds", "1", "--tool-timeout", "0.01", "s__hold"}));
  EXPECT_EQ(ask.status, 1);
  EXPECT_THAT(ask.err, AllOf(HasSubstr("after 10 ms of silence"), HasSubstr("limit of 1 rounds")));
}

TEST_F(AskMcp, NoSignalLeavesAServerBehind) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
    if (is_windows && number == SIGHUP) continue;
    const bool is_caught = number == SIGINT || number == SIGTERM;
    Process ask(command({"--verbose", "--json", "--allow-tool", "*", "s__hold"},
                        {is_caught ? "plain" : "stubborn"}));
    const std::string shown = ask.wait_for_err("[s/hold: ");
    ask.signal(number);
    const Finished end = ask.finish();
    EXPECT_EQ(end.status, is_caught ? 130 : 128 + number);
    EXPECT_EQ(end.err.find("End of input, after \"notifications/cancelled\"") != std::string::npos,
              is_caught);
    EXPECT_EQ(end.out.find("\"usage\"") != std::string::npos, is_caught);
    EXPECT_TRUE(has_died(std::stoi(end.err.substr(shown.find("[s/hold: ") + 9))));
  }
}

}  // namespace cochat::test::ask_mcp_test
