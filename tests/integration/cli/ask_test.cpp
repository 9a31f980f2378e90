#include <csignal>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/raw_listener.hpp"

namespace cochat::test::ask_test {

namespace json = boost::json;

Environment pointing_at(const ScriptServer& server) {
  return {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}};
}

TEST(Ask, PrintsTheAnswerAndSendsItsFlags) {
  const ScriptServer server(answer_with("hi"));
  const Finished done = run_cochat(
      {"ask", "--system", "Be brief", "--max-tokens", "7", "--temperature", "0.5", "--seed", "3",
       "--header", "X-A: b", "--extra-body", R"({"top_k":2})", "--stats", "two", "words"},
      pointing_at(server));
  EXPECT_EQ(done.status, 0);
  EXPECT_EQ(done.out, "hi\n");
  EXPECT_THAT(done.err, HasSubstr("first token after"));
  const SeenRequest seen = server.requests().at(0);
  EXPECT_EQ(seen.headers.at("x-a"), "b");
  EXPECT_EQ(json::parse(seen.body),
            json::parse(R"({"model":"m","messages":[{"role":"system","content":"Be brief"},
      {"role":"user","content":"two words"}],"temperature":0.5,"max_tokens":7,"seed":3,"top_k":2,
      "stream":true,"stream_options":{"include_usage":true}})"));
}

TEST(Ask, ReadsStandardInputOrARequestFile) {
  const ScriptServer server(answer_with("hi"));
  const TempDir folder;
  const std::string file = folder.write("request.json",
                                        "\xEF\xBB\xBF{\"model\":\"own\",\r\n\"messages\":[{"
                                        "\"role\":\"user\",\"content\":\"filed\"}]}\r\n");
  EXPECT_EQ(run_cochat({"ask"}, pointing_at(server), "\xEF\xBB\xBFpiped").status, 0);
  EXPECT_EQ(run_cochat({"ask", "--no-stream", "--request", file}, pointing_at(server)).out, "hi\n");
  EXPECT_EQ(json::parse(server.requests().at(0).body).at_pointer("/messages/0/content"), "piped");
  EXPECT_EQ(server.requests().at(1).body,
            R"({"model":"own","messages":[{"role":"user","content":"filed"}],"stream":false})");
}

TEST(Ask, JsonHoldsWhatArrivedAndTheError) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(200, text_event("half")); });
  const Finished done = run_cochat({"ask", "--json", "x"}, pointing_at(server));
  EXPECT_EQ(done.status, 1);
  const json::value reply = json::parse(done.out);
  EXPECT_EQ(reply.at_pointer("/choices/0/message/content"), "half");
  EXPECT_EQ(reply.at_pointer("/error/kind"), "truncated");
}

void expect_one_line(const Finished& done, int status, const std::string& advice) {
  EXPECT_EQ(done.status, status);
  EXPECT_EQ(done.out, "");
  EXPECT_EQ(std::ranges::count(done.err, '\n'), 1) << done.err;
  EXPECT_THAT(done.err, HasSubstr(advice));
}

TEST(Ask, EachCommonMistakeGivesOneLineThatSaysWhatToFix) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(401, "who\nare you"); });
  const std::string closed_port = RawListener().url();
  expect_one_line(run_cochat({"ask", "x"}, pointing_at(server)), 1, "set OPENAI_API_KEY");
  expect_one_line(run_cochat({"ask", "--base-url", "localhost:1", "x"}), 2,
                  "must start with http://");
  expect_one_line(run_cochat({"ask", "--base-url", closed_port, "--max-retries", "0", "x"}), 1,
                  "check that the server is running");
  expect_one_line(run_cochat({"ask", "--request", "/no/such.json"}), 2, "/no/such.json");
  expect_one_line(run_cochat({"ask", "--extra-body", "[]", "x"}), 2, "JSON object");
  expect_one_line(run_cochat({"ask"}), 2, "empty");
  EXPECT_EQ(run_cochat({"ask", "--timeout", "-1", "x"}).status, 2);
}

TEST(Ask, CtrlCKeepsThePartialAnswerAndHangsUp) {
  const ScriptServer server(stall_after(text_event("half")));
  Process process({program_path("cochat"), "ask", "x"}, pointing_at(server));
  process.wait_for_out("half");
  process.signal(SIGINT);
  const Finished done = process.finish();
  EXPECT_EQ(done.status, 130);
  EXPECT_EQ(done.out, "half\n");
  server.wait_for_closed(1);
}

TEST(Hello, StreamsAnAnswer) {
  const ScriptServer server(answer_with("Hello, hola, hej"));
  EXPECT_EQ(run_example({"hello"}, pointing_at(server)).out, "Hello, hola, hej\n");
}

TEST(Resilient, RetriesAndKeepsAPartialAnswer) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(exchange.number == 1 ? 503 : 200, text_event("half"),
                     {{"retry-after-ms", "1"}});
  });
  const Finished done = run_example({"resilient"}, pointing_at(server));
  EXPECT_EQ(done.out, "half\n");
  EXPECT_THAT(done.err, testing::AllOf(HasSubstr("retry in 1 ms"), HasSubstr("truncated")));
}

}  // namespace cochat::test::ask_test
