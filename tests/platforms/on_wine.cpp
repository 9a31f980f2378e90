// The programs for Windows, under Wine, against this machine's real servers and on a real console.
// This program is built for Linux, since one under Wine can neither start nor watch those.

#include <gmock/gmock.h>

#include <cochat/json.hpp>
#include <filesystem>
#include <sstream>

#include "integration/examples/pseudo_terminal.hpp"
#include "support/calls.hpp"
#include "support/certificates.hpp"
#include "support/json_lines.hpp"
#include "support/latch.hpp"
#include "support/peers.hpp"
#include "support/script_server.hpp"

namespace cochat::test::on_wine {

using testing::Not;

std::string windows_program(const std::string& name) {
  return source_path("build/windows/bin/" + name + ".exe");
}

std::vector<std::string> under_wine(const std::string& program, std::vector<std::string> words) {
  words.insert(words.begin(), {source_path("tests/platforms/wine"), windows_program(program)});
  return words;
}

class WithLlama : public testing::Test {
 protected:
  void SetUp() override {
    if (report_if_missing(Peer::llama) || report_if_missing(Peer::nginx)) return;
    llama.emplace();
  }

  std::optional<LlamaServer> llama;
};

TEST_F(WithLlama, TheCommandStreamsWhatLinuxGetsDirectlyAndOverHttp2) {
  ChatRequest request = question("Zoë");
  request.temperature = 0;
  request.max_tokens = 30;
  asio::io_context io;
  const Client client(io.get_executor(), llama->config());
  const std::string expected(run(io, collect(client.stream(request))).text());
  ASSERT_THAT(expected, Not(testing::IsEmpty()));

  const Certificates certificates;
  const Nginx nginx(
      "if ($server_protocol != HTTP/2.0) { return 505; }" + Nginx::proxy_to(llama->port()),
      certificates.http2_server());
  for (const std::string& url : {llama->url(), nginx.url()}) {
    const Finished ask = run_program(
        under_wine("cochat", {"ask", "-m", "tiny", "--temperature", "0", "--max-tokens", "30",
                              "--base-url", url, "--ca-file", certificates.ca_file(), "Zoë"}));
    EXPECT_EQ(ask.status, 0) << ask.err;
    EXPECT_EQ(ask.out, expected + '\n');
  }
}

TEST_F(WithLlama, ABatchThatWasKilledGoesOnAndKeepsEveryAnswer) {
  constexpr std::size_t prompts = 200;
  const TempDir folder;
  const std::string output = folder.path("ответы.jsonl");
  const std::vector<std::string> command = under_wine(
      "cochat", {"batch", folder.write("in.jsonl", numbered_prompts(prompts)), "-o", output, "-m",
                 "tiny", "--max-tokens", "40", "-c", "2", "--base-url", llama->url()});
  Process first(command);
  while (!std::filesystem::exists(output) || std::ranges::count(read_file(output), '\n') < 10) {
    ASSERT_FALSE(has_died(first.id(), 1)) << first.finish().err;
  }
  first.signal(SIGKILL);
  ASSERT_EQ(first.finish().status, 128 + SIGKILL);
  const std::string kept = read_file(output);
  ASSERT_LT(std::ranges::count(kept, '\n'), prompts);

  const Finished second = run_program(command);
  EXPECT_EQ(second.status, 0) << second.err;
  EXPECT_EQ(column(output, "/custom_id"), numerals(prompts));
  EXPECT_THAT(column(output, "/response/status_code"), testing::Each("200"));
  // Each answer has an id of its own, so one that was asked for again would differ.
  std::istringstream lines(kept.substr(0, kept.rfind('\n')));
  for (std::string line; std::getline(lines, line);)
    EXPECT_THAT(read_file(output), HasSubstr(line));
}

/// Wine's console draws the screen anew, so what was typed is read from the server.
class OnConsole : public testing::Test {
 protected:
  PseudoTerminal start(const std::string& program, const std::vector<std::string>& words = {}) {
    std::vector<std::string> command = under_wine(program, words);
    command.insert(command.begin(), {"env", "OPENAI_MODEL=m", "OPENAI_BASE_URL=" + url});
    return PseudoTerminal(command);
  }
  std::string last_message() const {
    const boost::json::value body = parse_json(server.requests().back().body);
    return body.at("messages").as_array().back().at("content").as_string().c_str();
  }

  ScriptServer server{[](Exchange& exchange) {
    const bool is_endless = exchange.request.body.find("Forever\"}]") != std::string::npos;
    is_endless ? stall_after(text_event("Once"))(exchange) : answer_with("Grüße€")(exchange);
  }};
  std::string url = server.url();
};

TEST_F(OnConsole, TheCommandReadsAndWritesUnicode) {
  PseudoTerminal terminal = start("cochat", {"ask"});
  terminal.expect("Ctrl-D");
  terminal.type("Zoë 日本\r\x04");
  terminal.expect("Grüße€");
  EXPECT_EQ(terminal.wait(), 0);
  EXPECT_THAT(last_message(), testing::StartsWith("Zoë 日本"));
}

TEST_F(OnConsole, TheReplEditsTakesAPasteWholeAndStopsAtCtrlC) {
  PseudoTerminal terminal = start("repl");
  const auto enter = [&](const std::string& keys, const std::string& shown) {
    terminal.expect(">");
    terminal.type(keys);
    terminal.expect(shown);
  };
  enter("Zoë!\x7f 日本\r", "Grüße€");
  EXPECT_EQ(last_message(), "Zoë 日本");
  enter("/clear\r\rb\\\r", "Grüße€");
  EXPECT_EQ(last_message(), "/clear\n\nb\\");
  enter("Forever\r", "Once");
  terminal.type("\x03");
  terminal.expect("[stopped]");
  enter("Hi\r", "Grüße€");
  EXPECT_EQ(last_message(), "Hi");
  terminal.expect(">");
  terminal.type("\x04");
  EXPECT_EQ(terminal.wait(), 0);
}

TEST_F(OnConsole, WhatWasTypedBeforeAQuestionDoesNotAnswerIt) {
  Latch has_typed(1);
  const ScriptServer caller([&](Exchange& exchange) {
    if (exchange.number > 1) return answer_with("Done" + std::to_string(exchange.number))(exchange);
    exchange.begin();
    exchange.chunk(text_event("Wait"));
    has_typed.wait();
    exchange.chunk(event(R"({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "c", )"
                         R"("function": {"name": "s__echo", "arguments": "{}"}}]}, )"
                         R"("finish_reason": "tool_calls"}]})") +
                   done_event);
    exchange.end();
  });
  url = caller.url();
  const TempDir folder;
  boost::json::object file;
  file["servers"].emplace_object()["s"].emplace_object()["command"] = windows_program("mcp_server");
  PseudoTerminal terminal = start("repl", {"--mcp", folder.write("mcp.json", to_json(file))});
  terminal.expect(">");
  terminal.type("Go\r");
  terminal.expect("Wait");
  terminal.type("y\r");
  has_typed.count_down();
  terminal.expect("[y/a/N]:");
  terminal.type("n\r");
  terminal.expect("Done3");
  EXPECT_THAT(caller.requests().at(1).body, HasSubstr("did not allow"));
  EXPECT_THAT(caller.requests().at(2).body, HasSubstr(R"("content":"y")"));
}

}  // namespace cochat::test::on_wine
