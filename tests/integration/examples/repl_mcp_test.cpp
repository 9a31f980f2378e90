#include <csignal>

#include "pseudo_terminal.hpp"
#include "support/mcp.hpp"
#include "support/process.hpp"

namespace cochat::test::repl_mcp_test {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The REPL's own mock calls the tools that a message names.
class ReplMcp : public testing::Test {
 protected:
  std::vector<std::string> command(const std::string& allowed = "none") const {
    return {program_path("repl"), "--mcp", write_mcp_file(folder), "--allow-tool", allowed};
  }

  PseudoTerminal on_terminal(const std::string& allowed = "none") const {
    std::vector<std::string> words = command(allowed);
    words.insert(words.begin(),
                 {"env", "OPENAI_BASE_URL=", "TERM=xterm", "NO_COLOR=1", "INPUTRC=/dev/null"});
    return PseudoTerminal(words);
  }

  static void answer(PseudoTerminal& terminal, const std::string& prompt, const std::string& keys) {
    terminal.expect(prompt);
    terminal.type(keys);
  }

  TempDir folder;
  Environment offline{{"OPENAI_BASE_URL", ""}};
};

const std::string question = "/N]: ";

TEST_F(ReplMcp, OnlyAFreshTypedYesApproves) {
  PseudoTerminal terminal = on_terminal();
  // What is typed ahead waits for the next prompt.
  answer(terminal, "> ", "s__echo {\"n\": 1}\ry\r");
  terminal.expect("call s/echo with {\"n\":1}");
  answer(terminal, question, "yes please\r");
  terminal.expect("denied");
  terminal.expect("> y");
  answer(terminal, "first token in", "s__echo\r");
  answer(terminal, question, "\x1b[200~y\x1b[201~\r");
  terminal.expect("denied");
  answer(terminal, "first token in", "s__echo\r");
  answer(terminal, question, "\x03");
  answer(terminal, "[stopped]", "s__heard\r");
  answer(terminal, question, "y\r");
  terminal.expect("\"tools/list\",\"tools/call\"]");
  answer(terminal, "first token in", "s__heard\r");
  answer(terminal, question, "A\r");
  answer(terminal, "first token in", "s__heard\r");
  EXPECT_THAT(terminal.expect("first token in"),
              AllOf(HasSubstr("[calling s__heard"), Not(HasSubstr(question))));
  terminal.type("/quit\r");
  EXPECT_EQ(terminal.wait(), 0);
}

TEST_F(ReplMcp, ThePersonFillsInAForm) {
  PseudoTerminal terminal = on_terminal("ask");
  answer(terminal, "> ", "s__ask\r");
  terminal.expect("\"s\" asks: Who␛[2J are you?");
  answer(terminal, question, "y\r");
  for (const char* keys : {"\r", "Zoë\r", "4.5\r", "200\r", "45\r", "L\r", "\r", "n\r"})
    answer(terminal, "? ", keys);
  answer(terminal, question, "y\r");
  terminal.expect(
      R"({"action":"accept","content":{"name":"Zoë","age":45,"size":"M","vip":false}})");
  answer(terminal, "first token in", "s__ask\r");
  answer(terminal, question, "\r");
  EXPECT_THAT(terminal.expect("first token in"), HasSubstr(R"({"action":"decline"})"));
}

TEST_F(ReplMcp, PipedInputApprovesNothing) {
  const Finished repl =
      run_program(command("heard"), offline, "s__echo\ny\ns__heard\n/tools off\ns__heard\n");
  EXPECT_EQ(repl.status, 0);
  EXPECT_THAT(repl.err,
              AllOf(HasSubstr("nobody to ask"), HasSubstr("\"tools/list\",\"tools/call\"]"),
                    Not(HasSubstr("\"tools/call\",\"tools/call\""))));
}

TEST_F(ReplMcp, ARetryRepeatsNoCall) {
  const Finished repl = run_program(command("*"), offline, "s__echo\n/retry\ns__heard\n");
  EXPECT_THAT(repl.err, HasSubstr(R"("tools/list","tools/call","tools/call"])"));
}

TEST_F(ReplMcp, AServerThatCannotStartIsOnlyAWarning) {
  const std::vector<std::string> words = command();
  folder.write("mcp.json", R"({"mcpServers": {"s": {"command": "no-such-program"}}})");
  const Finished repl = run_program(words, offline, "Hi\n");
  EXPECT_EQ(repl.status, 0);
  EXPECT_THAT(repl.err, HasSubstr("warning: MCP server \"s\": it is left out"));
  folder.write("mcp.json", "{");
  EXPECT_EQ(run_program(words, offline).status, 2);
}

TEST_F(ReplMcp, SigtermEndsItsServersInOrder) {
  skip_on_windows("Windows has no SIGTERM.");
  const std::vector<std::string> words = command();
  boost::json::object file;
  const std::string script = R"("$0"; echo saved >"$1")";
  file["servers"].emplace_object()["s"] = {
      {"command", "sh"}, {"args", {"-c", script, program_path("mcp_server"), folder.path("note")}}};
  folder.write("mcp.json", to_json(file));
  Process repl(words, offline);
  repl.wait_for_err("has 10 tools");
  repl.signal(SIGTERM);
  EXPECT_TRUE(has_died(repl.id()));
  EXPECT_EQ(repl.finish().status, 128 + SIGTERM);
  EXPECT_EQ(read_file(folder.path("note")), "saved\n");
}

}  // namespace cochat::test::repl_mcp_test
