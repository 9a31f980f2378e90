#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cochat/json.hpp>
#include <cochat/saved_chat.hpp>
#include <filesystem>
#include <string>
#include <vector>

#include "pseudo_terminal.hpp"
#include "support/files.hpp"
#include "support/latch.hpp"
#include "support/patterns.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

namespace cochat::test::repl_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// With no base URL and no key, the REPL talks to its own mock.
Finished offline(std::string_view input) {
  return run_program({program_path("repl")}, {{"OPENAI_BASE_URL", ""}}, input);
}

Finished online(const ScriptServer& server, std::string_view input) {
  return run_program({program_path("repl")},
                     {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}}, input);
}

ChatRequest request_at(const ScriptServer& server, std::size_t index) {
  return request_from_json(parse_json(server.requests().at(index).body));
}

std::vector<std::string> contents_at(const ScriptServer& server, std::size_t index) {
  std::vector<std::string> contents;
  for (const Message& message : request_at(server, index).messages) {
    contents.push_back(message.content);
  }
  return contents;
}

/// Answers "A1", "A2" and so on, but refuses a request that ends in "bad" or is the fourth.
void count_up(Exchange& exchange) {
  if (exchange.number == 4 || exchange.request.body.find("\"bad\"") != std::string::npos) {
    return exchange.respond(400, R"({"error": {"message": "no good"}})");
  }
  answer_with("A" + std::to_string(exchange.number))(exchange);
}

TEST(Repl, SaysThatItIsOfflineAndAnswersPipedInput) {
  const Finished repl = offline("\xEF\xBB\xBFHello\r\n\r\n  \n/usage");
  EXPECT_EQ(repl.status, 0);
  EXPECT_EQ(repl.out,
            "This is a dry run, so no model is answering. You said: Hello\n"
            "So far: 1 tokens in, 13 out, cost unknown\n");
  EXPECT_THAT(repl.err, HasSubstr("Offline: no model is answering"));
  EXPECT_THAT(repl.err, ContainsPattern("13 out, cost unknown; first token in [0-9]+ ms"));
}

TEST(Repl, ShowsToolCallsAndTheirResults) {
  const Finished repl = offline(
      "calculator -2^2 + (1.5 - 0.25) * 8 / 2^-1 ; clock\ncalculator 1/0\ncalculator 2 + x\n"
      "calculator (1\ncalculator 0.1+0.2\n/tools off\ncalculator 6*7\n");
  EXPECT_THAT(repl.err, HasSubstr("[calling clock {}]\n[calling calculator {\"expression\":"));
  EXPECT_THAT(repl.err, ContainsPattern("clock: [A-Za-z]+day [0-9]{4}-"));
  for (const char* result : {"16]", "Error: the result is not a finite", "Error: cannot read \"x\"",
                             "Error: the expression ends too soon", "0.3]"}) {
    EXPECT_THAT(repl.err, HasSubstr(std::string("[calculator: ") + result));
  }
  EXPECT_THAT(repl.out, HasSubstr("A tool said: 16\n"));
  EXPECT_THAT(repl.out, HasSubstr("You said: calculator 6*7\n"));
}

TEST(Repl, AddsUpTheCostOfEachModel) {
  const Finished repl = offline("/model gpt-5\nHi\n/usage\n/model other\n/retry\n/usage\n/help\n");
  EXPECT_THAT(repl.out, HasSubstr("So far: 1 tokens in, 13 out, $0.000131\n"));
  EXPECT_THAT(repl.out, HasSubstr("So far: 2 tokens in, 26 out, at least $0.000131\n"));
  EXPECT_THAT(repl.out, HasSubstr("/save FILE"));
}

TEST(Repl, KeepsTheConversationThroughCommandsAndFailures) {
  const ScriptServer server(count_up);
  const Finished repl =
      online(server,
             "/retry\none\n/system Be brief.\nbad\ntwo\n/retry\nthree\n/retry\n/nope\n/clear\n"
             "/model other\n//four\n/system off\nfive\n/quit\nsix\n");
  EXPECT_EQ(repl.status, 1);
  EXPECT_THAT(repl.err, HasSubstr("nothing to retry"));
  EXPECT_THAT(repl.err, HasSubstr("no good"));
  EXPECT_THAT(repl.err, HasSubstr("cannot run \"/nope\"; see /help"));
  EXPECT_THAT(repl.err, Not(HasSubstr("Offline")));
  EXPECT_THAT(contents_at(server, 2), ElementsAre("Be brief.", "one", "A1", "two"));
  EXPECT_EQ(contents_at(server, 3), contents_at(server, 2));
  EXPECT_THAT(contents_at(server, 4), ElementsAre("Be brief.", "one", "A1", "two", "A3", "three"));
  EXPECT_EQ(contents_at(server, 5), contents_at(server, 4));
  EXPECT_THAT(contents_at(server, 6), ElementsAre("Be brief.", "/four"));
  EXPECT_EQ(request_at(server, 6).model, "other");
  EXPECT_THAT(contents_at(server, 7), ElementsAre("/four", "A7", "five"));
  EXPECT_EQ(server.requests().size(), 8U);
}

TEST(Repl, RetriesAMessageThatGotNoReply) {
  const ScriptServer server(count_up);
  online(server, "1\n/clear\n2\n/clear\n3\n4\n/retry\n");
  EXPECT_THAT(contents_at(server, 4), ElementsAre("3", "A3", "4"));
}

TEST(Repl, JoinsSeveralLines) {
  const ScriptServer server(count_up);
  online(server, "a\\\nb\n\"\"\"\nc\\\n\n  d\n\"\"\"\n\"\"\"\nunclosed\n");
  EXPECT_THAT(contents_at(server, 2), ElementsAre("a\nb", "A1", "c\\\n\n  d", "A2", "unclosed"));
}

TEST(Repl, OpensAChatOfVersion1AndSavesTheSame) {
  const std::string sample = source_path("tests/unit/formats/e1a7624/chat.json");
  const TempDir folder;
  const std::string copy = folder.path("my chat.json");
  const ScriptServer server(count_up);
  const Finished repl =
      online(server, "/load " + sample + "\n/model gpt-5-mini\n/save " + copy + "\nThanks\n/save " +
                         copy + "\n/load " + copy + "\n/load " + sample + "\n/save " + copy);
  EXPECT_EQ(repl.status, 0) << repl.err;
  EXPECT_THAT(repl.out, HasSubstr("Loaded 7 messages."));
  EXPECT_THAT(contents_at(server, 0),
              ElementsAre("Be brief.", "What is 6 × 7?", "", "42", "It is 42.", "Thanks"));
  EXPECT_EQ(request_at(server, 0).messages[2].tool_calls.at(0).name, "calculator");
  EXPECT_EQ(parse_json(read_file(copy)), parse_json(read_file(sample)));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Repl, NamesTheMistakeInABadFileAndLosesNothing) {
  const TempDir folder;
  const std::string notes = folder.write("notes", "mine");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/load " + folder.write("syntax", "{\n  \"format\" 1}"), "line 2, column 12"},
      {"/load " + folder.write("role", R"([{"role": "user"}, 5])"), "messages[1]"},
      {"/save " + folder.path("no/folder"), "cannot write"},
      {"/save " + notes, "is not a saved chat; choose another name"},
      {"/clear the table", "cannot run \"/clear the table\""},
  };
  std::string input = "one\n";
  for (const auto& [command, message] : cases) input += command + "\n";
  const ScriptServer server(count_up);
  const Finished repl = online(server, input + "two\n");
  for (const auto& [command, message] : cases) EXPECT_THAT(repl.err, HasSubstr(message));
  EXPECT_THAT(contents_at(server, 1), ElementsAre("one", "A1", "two"));
  EXPECT_THAT(repl.err, Not(HasSubstr("/retry")));
  EXPECT_EQ(read_file(notes), "mine");
}

TEST(Repl, LoadsAPlainListFromTheHomeFolder) {
  const TempDir home;
  home.write("list",
             R"([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}])");
  const ScriptServer server(count_up);
  run_program({program_path("repl")},
              {{"OPENAI_BASE_URL", server.url()}, {platform::home_variable, home.path()}},
              "/load ~/list\nc\n");
  EXPECT_THAT(contents_at(server, 0), ElementsAre("a", "b", "c"));
}

TEST(Repl, TakesACommandWithSpacesAfterIt) {
  const ScriptServer server(count_up);
  const Finished repl = online(server, "one\n/clear  \n/tools off \ntwo\n/quit \t\nthree\n");
  EXPECT_EQ(repl.status, 0) << repl.err;
  EXPECT_THAT(contents_at(server, 1), ElementsAre("two"));
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST(Repl, SetsShowsAndUnsetsTheSettings) {
  const ScriptServer server(count_up);
  const Finished repl =
      online(server,
             "/temperature 0.7\n/max-tokens 50\n/reasoning-effort low\n/temperature 0,2\n"
             "/temperature nan\n/temperature -1\n/max-tokens 0\n/max-tokens 1.5\n"
             "/max-tokens 99999999999\n/clear\n/temperature\n/max-tokens\n/reasoning-effort\none\n"
             "/temperature off\n/max-tokens off\n/reasoning-effort off\ntwo\n");
  EXPECT_THAT(repl.out,
              HasSubstr("Cleared.\nTemperature: 0.7\nToken limit: 50\n"
                        "Reasoning effort: low\nA1\nTemperature: the server's default\n"));
  for (const char* bad : {"0,2", "nan", "-1", "0", "1.5", "99999999999"}) {
    EXPECT_THAT(repl.err, HasSubstr(std::string("not \"") + bad + '"'));
  }
  const ChatRequest set = request_at(server, 0);
  EXPECT_EQ(set.temperature, 0.7);
  EXPECT_EQ(set.max_tokens, 50);
  EXPECT_EQ(set.reasoning_effort, "low");
  EXPECT_THAT(server.requests().at(1).body,
              Not(ContainsPattern("temperature|max_[a-z_]*tokens|reasoning_effort")));
}

TEST(Repl, ConvertsMarkedUtf16AndRefusesOtherEncodings) {
  using namespace std::string_view_literals;
  const ScriptServer server(count_up);
  // The first unit, U+010A, has the byte of a line end in it.
  EXPECT_EQ(online(server, "\xFF\xFE\x0A\x01\r\0\n\0\xE9\0"sv).status, 0);
  EXPECT_THAT(contents_at(server, 1), ElementsAre("Ċ", "A1", "é"));
  for (const std::string_view input :
       {"caf\xE9\n"sv, "/system \xE9\n"sv, "H\0i\0"sv, "\n\xFFz"sv}) {
    const Finished repl = online(server, input);
    EXPECT_EQ(repl.status, 1);
    EXPECT_THAT(repl.err, testing::AllOf(HasSubstr("not UTF-8"), HasSubstr("iconv")));
  }
  EXPECT_EQ(server.requests().size(), 2U);
}

PseudoTerminal on_terminal(const ScriptServer& server) {
  return PseudoTerminal({"env", "OPENAI_BASE_URL=" + server.url(), "OPENAI_MODEL=m", "TERM=xterm",
                         "NO_COLOR=", "LC_ALL=C", "INPUTRC=/dev/null", program_path("repl")});
}

void need_readline() {
#ifndef COCHAT_READLINE
  skip_test("The REPL was built without Readline, whose history and arrow keys this uses.");
#endif
}

/// What a terminal sends for a paste, once a program has asked it with ESC [?2004h.
std::string pasted(const std::string& text) { return "\x1b[200~" + text + "\x1b[201~"; }

/// The message that the server gets for these keys.
std::string message_for(const std::string& keys) {
  const ScriptServer server(count_up);
  PseudoTerminal terminal = on_terminal(server);
  terminal.expect("\x1b[?2004h> ");
  terminal.type(keys);
  terminal.expect("first token in");
  return contents_at(server, 0).back();
}

TEST(ReplTerminal, APasteIsOneMessageOfPlainText) {
  for (const char* text : {"\tif (é)\n\n/clear\n\"\"\"\n\t\ta \\\n\n", "/clear\nnow", "/quit",
                           "// A comment", "C:\\", R"(""")", "\x1b[A\x7f"}) {
    EXPECT_EQ(message_for(pasted(text) + '\r'), text);
  }
  EXPECT_EQ(message_for(pasted("a\r\rb\r\nc\n") + '\r'), "a\n\nb\nc\n");
}

TEST(ReplTerminal, ALongPasteSurvivesALookAtTheHistory) {
  need_readline();
  std::string text(5000, 'x');
  while (text.size() < 200'000) text += "\n\tline " + std::to_string(text.size());
  EXPECT_TRUE(message_for("/model\r" + pasted(text) + "\x1b[A\x1b[B\r") == text);
}

TEST(ReplTerminal, AnyEditorErasesAndTakesALongLine) {
  EXPECT_EQ(message_for("wrong\x15"
                        "caé\x7f"
                        "fé\x1b[C\r"),
            "café");
  const std::string text(5000, 'x');
  EXPECT_TRUE(message_for(pasted(text) + '\r') == text);
}

TEST(ReplTerminal, APasteMixesWithTyping) {
  EXPECT_EQ(message_for("See\t" + pasted("a\rb") + " and " + pasted("c") + "\\\rd\r"),
            "See\ta\nb and c\nd");
  EXPECT_EQ(message_for("\"\"\"\r" + pasted("/a\r\"\"\"") + '\r' + pasted("b\r") + "\"\"\"\r"),
            "/a\n\"\"\"\nb");
  EXPECT_EQ(message_for("/system " + pasted("a\rb") + "\rHi\r"), "Hi");
}

TEST(ReplTerminal, APasteDuringAnAnswerWaitsWholeAndStaysTextInTheHistory) {
  need_readline();
  Latch has_pasted(1);
  const ScriptServer server([&](Exchange& exchange) {
    has_pasted.wait();
    count_up(exchange);
  });
  const std::string text = "/clear\n\t" + std::string(6000, 'x') + "\x7f\n";
  PseudoTerminal terminal = on_terminal(server);
  terminal.expect("> ");
  terminal.type("Hi\r");
  terminal.expect("\x1b[?2004l");
  terminal.expect("\x1b[?2004h");
  terminal.type(pasted(text) + "\r\x1b[A\r");
  has_pasted.count_down();
  terminal.expect("A3");
  EXPECT_THAT(contents_at(server, 2), ElementsAre("Hi", "A1", text, "A2", text));
  terminal.type("/quit \r");
  terminal.expect("/quit");
  terminal.expect("\x1b[?2004h");
  terminal.expect("\x1b[?2004l");  // The shell gets the terminal as it was.
  EXPECT_EQ(terminal.wait(), 0);
}

TEST(ReplTerminal, CtrlWithAnArrowMovesByWords) {
  need_readline();
  EXPECT_EQ(message_for("one two three\x1b[1;5D\x1b[1;5D<\x1b[1;5C>\r"), "one <two> three");
  EXPECT_EQ(message_for(pasted("/clear") + "\001Why \r"), "Why /clear");
}

TEST(ReplTerminal, CtrlCStopsTheAnswerAndKeepsWhatCame) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number > 1) return count_up(exchange);
    exchange.begin();
    exchange.chunk(event(R"({"choices": [{"delta": {"reasoning_content": "Hm."}}]})"));
    exchange.chunk(text_event("Once\\u001b[2J upon"));
    exchange.wait_for_close();
  });
  PseudoTerminal terminal = on_terminal(server);
  terminal.expect("> ");
  terminal.type("A story\r");
  terminal.expect("\x1b[2mHm.\x1b[0m");
  EXPECT_THAT(terminal.expect(" upon"), Not(HasSubstr("\x1b[2J")));
  terminal.type("\x03");
  terminal.expect("[stopped]");
  terminal.expect("> ");
  server.wait_for_closed(1);
  terminal.type("Go on\r");
  terminal.expect("first token in");
  terminal.expect("> ");
  EXPECT_THAT(contents_at(server, 1), ElementsAre("A story", "Once\x1b[2J upon", "Go on"));
  terminal.type("\x04");
  EXPECT_EQ(terminal.wait(), 0);
}

TEST(ReplTerminal, EditsRecallsAndDropsLines) {
  need_readline();
  const ScriptServer server(count_up);
  PseudoTerminal terminal = on_terminal(server);
  terminal.expect("> ");
  terminal.type("dropped\\\r");
  terminal.expect("\x1b[?2004h. ");
  terminal.type("too");
  terminal.expect("too");
  terminal.type("\x03");
  terminal.expect("> ");
  terminal.type("afé!\x7f\001c\r");  // Backspace, and Ctrl-A.
  terminal.expect("A1");
  terminal.expect("> ");
  terminal.type("\x1b[A?\r");  // The up arrow.
  terminal.expect("A2");
  EXPECT_THAT(contents_at(server, 1), ElementsAre("café", "A1", "café?"));
}

TEST(Repl, NamesTheServersModelsWhenOneIsNotFound) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(exchange.number == 1 ? 404 : 200, R"({"data": [{"id": "a"}, {"id": "b"}]})");
  });
  EXPECT_THAT(online(server, "Hi\n").err, HasSubstr("/model takes one of: a, b\n"));
}

TEST(Repl, ShowsProgressAndTheRunningCost) {
  const Finished repl = offline("Hi\ncountdown {\"seconds\": 1}\n");
  EXPECT_THAT(
      repl.err,
      ContainsPattern(R"(\[so far: [^]]+\].\[calling countdown[^]]+\].\[countdown: 1 s left\])"));
  EXPECT_THAT(repl.err, ContainsPattern(R"(ms\].\[so far: [0-9]+ tokens in[^]]+\].$)"));
}

TEST(Repl, CompactsByItselfAndKeepsTheWholeChat) {
  const ScriptServer server([](Exchange& exchange) {
    const std::string& body = exchange.request.body;
    if (body.find("\"tools\"") == body.npos) return answer_with("Notes")(exchange);
    if (body.size() < 9000) return answer_with(std::string(2000, 'a'))(exchange);
    exchange.respond(400, R"({"error": {"code": "context_length_exceeded", "message": "no"}})");
  });
  const TempDir folder;
  const std::string path = folder.path("chat.json");
  const Finished repl = online(server, "1\n2\n3\n4\n5\n/retry\n/save " + path + '\n');
  EXPECT_EQ(repl.status, 0) << repl.err;
  EXPECT_THAT(repl.err, HasSubstr("[summarising the older messages"));
  EXPECT_THAT(contents_at(server, server.requests().size() - 1).back(),
              testing::EndsWith("</summary>\n\n5"));
  EXPECT_EQ(std::ranges::count(load_chat(path).messages, false, &Message::is_summary), 10);
}

TEST(Repl, KeepsToItsBudgetAndReplaysARecording) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(200,
                     R"({"choices": [{"message": {"content": "Dear"}, "finish_reason": "stop"}],
                              "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.6}})");
  });
  const TempDir folder;
  const std::string path = folder.path("calls.jsonl");
  const Finished live =
      run_program({program_path("repl"), "--budget=1", "--record", path},
                  {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "gpt-5"}}, "a\nb\nc\n");
  EXPECT_EQ(live.out, "Dear\nDear\n");
  EXPECT_THAT(live.err, HasSubstr("error: budget: the budget of $1 is spent: calls took $1.2"));
  const Finished played = run_program({program_path("repl"), "--replay", path},
                                      {{"OPENAI_BASE_URL", server.url()}}, "a\nb\nd\n");
  EXPECT_EQ(played.out, live.out);
  EXPECT_THAT(played.err, HasSubstr("The nearest, on line 3, differs at messages[3]"));
  EXPECT_EQ(server.requests().size(), 2U);
  for (const std::string& flag :
       {"--replay=" + folder.write("notes", "Hi"), std::string("--budget=0"),
        std::string("--record"), std::string("-x")}) {
    EXPECT_EQ(run_program({program_path("repl"), flag}, {{"OPENAI_BASE_URL", ""}}).status, 2)
        << flag;
  }
}

TEST(Repl, MakesRoomBeforeItRetriesAnAnswerThatTheServerCutOff) {
  const ScriptServer server([](Exchange& exchange) {
    const std::size_t size = exchange.request.body.size();
    if (exchange.request.body.find("\"tools\"") == std::string::npos)
      return answer_with("Notes")(exchange);
    if (size < 9000) return answer_with(std::string(2000, 'a'))(exchange);
    exchange.respond(200,
                     R"({"choices": [{"message": {"content": "Ha"}, "finish_reason": "length"}],
                              "usage": {"completion_tokens": 1, "prompt_tokens": )" +
                         std::to_string(size / 4) + "}}");
  });
  EXPECT_THAT(online(server, "1\n2\n3\n4\n5\n/retry\n").out,
              testing::EndsWith("Ha\n" + std::string(2000, 'a') + '\n'));
}

}  // namespace cochat::test::repl_test
