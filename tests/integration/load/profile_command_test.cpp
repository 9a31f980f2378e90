#include <gmock/gmock.h>

#include <csignal>

#include "echo_server.hpp"
#include "support/json_lines.hpp"
#include "support/process.hpp"

namespace cochat::test::profile_command {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> command(const ScriptServer& server, std::vector<std::string> flags) {
  flags.insert(flags.begin(),
               {program_path("cochat"), "profile", "--base-url", server.url(), "--model", "m"});
  return flags;
}

TEST(ProfileCommand, CountsErrorsByKindWithoutRetryingAndWritesItsFiles) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.number == 2 ? exchange.respond(503, "Busy") : answer_with("hello")(exchange);
  });
  const TempDir folder;
  const Finished run =
      run_program(command(server, {"--requests", "3", "--no-usage", "--max-tokens", "5", "--json",
                                   "--input", folder.write("in", numbered_prompts(2)), "--records",
                                   folder.path("records"), "--html", folder.path("page")}));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("chunks were counted as tokens"));
  const boost::json::value report = parse_json(run.out);
  EXPECT_EQ(report.at("requests"), 3);
  EXPECT_EQ(report.at("errors"), parse_json(R"({"server":1})"));
  EXPECT_EQ(report.at("output_tokens"), 2);
  EXPECT_THAT(column(folder.path("records"), "/error/status"), ElementsAre("-", "503", "-"));
  EXPECT_THAT(read_file(folder.path("page")), HasSubstr("Profile of m at concurrency 1"));
  ASSERT_EQ(server.requests().size(), 3U);
  const boost::json::object sent = parse_json(server.requests()[1].body).as_object();
  EXPECT_EQ(sent.at("max_tokens"), 5);
  EXPECT_EQ(sent.at("messages").at(0).at("content"), "2");
  EXPECT_FALSE(sent.contains("stream_options"));
}

TEST(ProfileCommand, CtrlCStillReportsWhatWasMeasured) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.number <= 5 ? answer_with("hello")(exchange) : exchange.wait_for_close();
  });
  Process profile(command(server, {"--requests", "100"}));
  server.wait_for_requests(6);
  profile.signal(SIGINT);
  const Finished run = profile.finish();
  EXPECT_EQ(run.status, 130);
  EXPECT_THAT(run.out, testing::ContainsRegex("Requests +5 in .*Time to first token, ms\n"));
  EXPECT_THAT(run.err, HasSubstr("interrupted"));
}

TEST(ProfileCommand, RaisesItsOwnDescriptorLimit) {
  const ScriptServer server([&server](Exchange& exchange) {
    server.wait_for_requests(50);
    answer_with("hello")(exchange);
  });
  std::vector<std::string> limited = command(
      server, {"--requests", "50", "--concurrency", "50", "--first-token-timeout", "60", "--json"});
  limited.insert(limited.begin(), {"sh", "-c", R"(ulimit -S -n 30; exec "$0" "$@")"});
  EXPECT_EQ(parse_json(run_program(limited).out).at("failed"), 0);
}

TEST(ProfileCommand, WrongUsageSendsNothing) {
  const ScriptServer server(answer_with("hello"));
  const TempDir folder;
  const std::string input = folder.write("in", numbered_prompts(1));
  for (const std::vector<std::string>& flags : std::vector<std::vector<std::string>>{
           {},
           {"--requests", "0"},
           {"--requests", "1", "--rate", "0"},
           {"--requests", "1", "--rate", "1", "--concurrency", "2"},
           {"--requests", "1", "--no-stream", "--slo-ttft", "1"},
           {"--requests", "1", "--input", folder.write("empty", "")},
           {"--requests", "1", "--input", input, "--records", input},
           {"--requests", "1", "--html", folder.path("no/such/folder")}}) {
    EXPECT_EQ(run_program(command(server, flags)).status, 2);
  }
  EXPECT_EQ(server.connections(), 0U);
}

TEST(MeasureExample, TimesOneAnswerAndThenTwenty) {
  const ScriptServer server(answer_with("hello"));
  const Finished run = run_program({program_path("measure")},
                                   {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}});
  EXPECT_THAT(run.out, testing::MatchesRegex("hello\nfirst token after .*\n20 calls, 0 failed.*"));
}

}  // namespace cochat::test::profile_command
