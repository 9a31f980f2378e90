#include <gmock/gmock.h>

#include <algorithm>
#include <cochat/profile.hpp>
#include <csignal>
#include <set>

#include "echo_server.hpp"
#include "support/async.hpp"
#include "support/json_lines.hpp"
#include "support/latch.hpp"
#include "support/patterns.hpp"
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
  EXPECT_THAT(run.out, ContainsPattern("Requests +5 in .*Time to first token, ms\n"));
  EXPECT_THAT(run.err, HasSubstr("interrupted"));
}

TEST(ProfileCommand, RaisesItsOwnDescriptorLimit) {
  skip_on_windows("Windows has no limit on handles to set.");
  Latch all_open(50);
  const ScriptServer server([&all_open](Exchange& exchange) {
    all_open.arrive_and_wait();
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
           {"--duration", "0"},
           {"--requests", "1", "--duration", "1"},
           {"--requests", "1", "--ignore-eos"},
           {"--requests", "1", "--prompt-tokens", "9", "--prompt", "a"},
           {"--requests", "1", "--prompt-tokens", "99999999999"},
           {"--requests", "1", "--max-load", "4"},
           {"--sweep"},
           {"--sweep", "--slo-ttft", "1", "--rate", "5", "--max-load", "4"},
           {"--requests", "1", "--rate", "1", "--concurrency", "2"},
           {"--requests", "1", "--no-stream", "--slo-ttft", "1"},
           {"--requests", "1", "--input", folder.write("empty", "")},
           {"--requests", "1", "--input", input, "--records", input},
           {"--requests", "1", "--html", folder.path("no/such/folder")}}) {
    EXPECT_EQ(run_program(command(server, flags)).status, 2);
  }
  EXPECT_EQ(server.connections(), 0U);
}

TEST(ProfileCommand, SendsMadeUpPromptsThatIgnoreTheEndOfText) {
  const ScriptServer server(answer_with("hello"));
  const std::vector<std::string> flags{"--duration",   "0.001", "--prompt-tokens", "50",
                                       "--max-tokens", "7",     "--ignore-eos"};
  for (int run = 0; run < 2; ++run) EXPECT_EQ(run_program(command(server, flags)).status, 0);
  std::set<std::string> first_words;
  for (const SeenRequest& seen : server.requests()) {
    const ChatRequest sent = request_from_json(parse_json(seen.body));
    EXPECT_EQ(sent.extra.at("ignore_eos"), true);
    EXPECT_EQ(sent.max_tokens, 7);
    const std::string& prompt = sent.messages.at(0).content;
    EXPECT_EQ(std::ranges::count(prompt, ' '), 49);
    first_words.insert(prompt.substr(0, prompt.find(' ')));
  }
  EXPECT_GE(first_words.size(), 2U);
  EXPECT_EQ(first_words.size(), server.requests().size());
}

TEST(ProfileCommand, ShowsCachedTokensAndTheShareWithinTheLimits) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 4) return exchange.respond(503, "Busy");
    exchange.respond(200, R"({"choices":[{"finish_reason":"stop","message":{"content":"a"}}],)"
                          R"("usage":{"prompt_tokens":100,"completion_tokens":1,)"
                          R"("prompt_tokens_details":{"cached_tokens":80}}})");
  });
  const Finished run = run_program(command(server, {"--requests", "4", "--slo-ttft", "600"}));
  EXPECT_THAT(run.out,
              HasSubstr("75.0% of calls met the limits\nPrompts     300 tokens, 240 cached"));
  EXPECT_THAT(run.err,
              HasSubstr("warning: 80.0% of the prompt tokens came from the server's cache"));
}

TEST(ProfileCommand, EveryReportNamesItsServerAndSettingsButNoSecret) {
  const ScriptServer server(answer_with("hello"));
  const TempDir folder;
  std::vector<std::string> flags{"profile",
                                 "-n",
                                 "1",
                                 "-m",
                                 "m",
                                 "--slo-tpot",
                                 "0.25",
                                 "--base-url",
                                 server.url().insert(7, "hidden1:hidden2@") + "?key=a@hidden3",
                                 "--header",
                                 "x-key: hidden4",
                                 "--extra-body",
                                 R"({"top_k":4,"api_key":"hidden5"})",
                                 "--html",
                                 folder.path("page")};
  const Environment key{{"OPENAI_API_KEY", "hidden6"}};
  const std::string table = run_cochat(flags, key).out;
  flags.emplace_back("--json");
  const std::string json = run_cochat(flags, key).out;
  for (const std::string& report : {table, json, read_file(folder.path("page"))}) {
    EXPECT_THAT(report, testing::AllOf(HasSubstr(server.url()), HasSubstr("model"),
                                       ContainsPattern("slo_tpot_s[^0]+0.25"),
                                       ContainsPattern("date[^2]+2...-..-..T"), HasSubstr("top_k"),
                                       testing::Not(HasSubstr("hidden"))));
  }
  EXPECT_EQ(parse_json(json).at_pointer("/settings/server"), server.url().c_str());
  EXPECT_EQ(parse_json(json).at_pointer("/settings/model"), "m");
}

TEST(ProfileCommand, TheLibraryLearnsTheServerAndModelFromItsClient) {
  const ScriptServer server(answer_with("hello"));
  asio::io_context io;
  ClientConfig config;
  config.base_url = server.url();
  config.model = "asked";
  ProfileOptions options;
  options.requests = 1;
  const ChatRequest request("", {Message::user("a")});
  const ProfileReport report =
      run(io, profile(Client(io.get_executor(), config), {request}, options));
  EXPECT_EQ("http://" + std::string(report.settings.at("server").as_string()) + "/v1",
            server.url());
  EXPECT_EQ(report.settings.at("model"), "asked");
}

/// With ten calls a step, the loads are 1, 2, 4, 3 and 4, and both steps at 4 have a refusal.
ScriptServer::Script three_at_most() {
  return [](Exchange& exchange) {
    const bool is_refused = exchange.number == 25 || exchange.number == 45;
    is_refused ? exchange.respond(429, "Full") : answer_with("hello")(exchange);
  };
}

TEST(SweepCommand, TheTableAndThePageMarkTheAnswer) {
  const ScriptServer server(three_at_most());
  const TempDir folder;
  const Finished run = run_program(
      command(server, {"--sweep", "-n", "10", "--slo-ttft", "600", "--html", folder.path("page")}));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, ContainsPattern("\n +3 +10 +0 [^\n]* 100.0% @\n +4 +10 +1 [^\n]* 90.0% x"));
  EXPECT_THAT(run.out, ContainsPattern(
                           "token, p99 in ms\n *600000.0 \\|-+ limit\n.*\\|[ ox]*@.*requests/s"));
  EXPECT_THAT(run.out, HasSubstr("Errors      1 rate_limit"));
  EXPECT_THAT(run.out, HasSubstr("The highest load within the limits is concurrency 3, with"));
  EXPECT_THAT(run.err, HasSubstr("at concurrency 4, 90.0% of 10 calls met the limits"));
  EXPECT_THAT(read_file(folder.path("page")), HasSubstr(">answer: concurrency 3<"));
}

TEST(SweepCommand, TheJsonHasEachStepAndTheBest) {
  const ScriptServer server(three_at_most());
  const TempDir folder;
  const boost::json::value sweep =
      parse_json(run_program(command(server, {"--sweep", "-n", "10", "--slo-ttft", "600", "--json",
                                              "--records", folder.path("records")}))
                     .out);
  EXPECT_EQ(sweep.at("steps").as_array().size(), 5U);
  EXPECT_EQ(sweep.at("best"), sweep.at("steps").at(3));
  EXPECT_EQ(sweep.at_pointer("/best/settings/concurrency"), 3);
  EXPECT_EQ(sweep.at_pointer("/steps/2/slo_attainment"), 0.9);
  EXPECT_EQ(sweep.at_pointer("/settings/server"), server.url().c_str());
  const std::vector<std::string> steps = column(folder.path("records"), "/step");
  EXPECT_EQ(steps.size(), 50U);
  EXPECT_EQ(steps.back(), "4");
}

TEST(SweepCommand, FailsWithTheCauseIfNoCallSucceeds) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(404, "No such model"); });
  const Finished run = run_program(command(server, {"--sweep", "--slo-ttft", "1"}));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, testing::AllOf(HasSubstr("No such model"), HasSubstr("duration_s=30"),
                                      HasSubstr("at concurrency 1, every call failed")));
}

TEST(SweepCommand, ChoosesTheLengthOfItsStepsByRate) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(404, "No such model"); });
  const Finished run =
      run_program(command(server, {"--sweep", "--slo-ttft", "1", "--rate", "500", "--json"}));
  EXPECT_EQ(parse_json(run.out).at_pointer("/settings/duration_s").to_number<int>(), 30);
  EXPECT_EQ(parse_json(run.out).at_pointer("/settings/max_duration_s").to_number<int>(), 600);
}

TEST(SweepCommand, CtrlCStillReportsTheFinishedSteps) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.number <= 20 ? answer_with("hello")(exchange) : exchange.wait_for_close();
  });
  Process sweep(command(server, {"--sweep", "-n", "10", "--slo-ttft", "600"}));
  server.wait_for_requests(24);
  sweep.signal(SIGINT);
  const Finished run = sweep.finish();
  EXPECT_EQ(run.status, 130);
  EXPECT_THAT(run.out, HasSubstr("The server takes at least concurrency 2,"));
  EXPECT_THAT(run.err, HasSubstr("the sweep was interrupted"));
}

TEST(MeasureExample, TimesOneAnswerAndThenTwenty) {
  const ScriptServer server(answer_with("hello"));
  const Finished run =
      run_example({"measure"}, {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}});
  EXPECT_THAT(run.out, MatchesPattern("hello\nfirst token after .*\n20 calls, 0 failed.*"));
}

}  // namespace cochat::test::profile_command
