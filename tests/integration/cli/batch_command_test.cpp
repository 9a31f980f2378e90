#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <csignal>

#include "echo_server.hpp"
#include "support/json_lines.hpp"
#include "support/patterns.hpp"
#include "support/process.hpp"

namespace cochat::test::batch_command {

using testing::ElementsAre;
using testing::HasSubstr;

class BatchCommand : public testing::Test {
 protected:
  std::vector<std::string> command(const ScriptServer& server,
                                   const std::vector<std::string>& more = {}) const {
    std::vector<std::string> all{
        program_path("cochat"), "batch",   input, "--output",      output, "--base-url",
        server.url(),           "--model", "m",   "--max-retries", "0"};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }
  /// Runs the batch to its end, and returns how many calls that took.
  std::size_t resume() const {
    const ScriptServer server(echo_whole);
    EXPECT_EQ(run_program(command(server)).status, 0);
    EXPECT_EQ(column(output, "/custom_id"), numerals(40));
    EXPECT_EQ(column(output, answer_pointer), numerals(40));
    return server.requests().size();
  }

  TempDir folder;
  std::string input = folder.write("in.jsonl", numbered_prompts(40));
  std::string output = folder.path("out.jsonl");
};

TEST_F(BatchCommand, WritesOpenAIsFormatAndTellsTheCost) {
  const ScriptServer server([](Exchange& exchange) {
    if (prompt_of(exchange) != "2") return echo_whole(exchange);
    exchange.respond(400, R"({"error":{"message":"bad\u001b[2J","code":"odd"}})");
  });
  const std::string prices = folder.write(
      "prices.json",
      R"({"m":{"mode":"chat","input_cost_per_token":1e-5,"output_cost_per_token":2e-5}})");
  input = "-";
  const Finished run =
      run_program(command(server, {"--prices", prices, "--rpm", "60000"}), {}, numbered_prompts(3));
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.out, "");
  EXPECT_THAT(run.err, HasSubstr("2 of 3 succeeded, 1 failed; $0.0400"));
  EXPECT_THAT(run.err, testing::Not(HasSubstr("\033")));
  EXPECT_THAT(column(output, "/response/status_code"), ElementsAre("200", "400", "200"));
  EXPECT_THAT(column(output, "/response/request_id"), ElementsAre("req-1", "", "req-3"));
  EXPECT_THAT(column(output, "/response/body/error/code"), ElementsAre("-", "odd", "-"));
  EXPECT_THAT(column(output, "/error/code"), ElementsAre("-", "invalid_request", "-"));
}

TEST_F(BatchCommand, AfterAKillOrCtrlCOnlyTheCallsInFlightAreRepeated) {
  for (const int signal : {SIGKILL, SIGINT}) {
    output = folder.path("out" + std::to_string(signal));
    const ScriptServer server([](Exchange& exchange) {
      exchange.number <= 15 ? echo_whole(exchange) : exchange.wait_for_close();
    });
    Process batch(command(server));
    server.wait_for_requests(15 + 8);  // A call starts only when a result has made room for it.
    batch.signal(signal);
    EXPECT_EQ(batch.finish().status, 128 + signal);
    EXPECT_EQ(resume(), 25U);
  }
}

TEST_F(BatchCommand, AFullDiskStopsItAndLosesNoLine) {
  skip_on_windows("It limits the size of files with ulimit.");
  const ScriptServer server(echo_whole);
  std::vector<std::string> limited = command(server);
  limited.insert(limited.begin(), {"sh", "-c", R"(trap '' XFSZ; ulimit -f 8; exec "$0" "$@")"});
  const Finished run = run_program(limited);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("cannot write " + output));
  const std::size_t kept = column(output, "/custom_id").size();
  EXPECT_GT(kept, 0U);
  EXPECT_LE(server.requests().size(), kept + 8);
  EXPECT_EQ(resume(), 40 - kept);
}

TEST_F(BatchCommand, RidesOutARestart) {
  std::atomic<bool> is_back = false;
  const ScriptServer server([&is_back](Exchange& exchange) {
    if (exchange.number <= 10 || is_back) return echo_whole(exchange);
    exchange.number % 2 == 0 ? exchange.reset() : exchange.respond(503, "Loading model");
  });
  Process batch(command(server, {"--concurrency", "1"}));
  batch.wait_for_err("paused");
  is_back = true;
  EXPECT_EQ(batch.finish().status, 0);
  EXPECT_EQ(column(output, answer_pointer), numerals(40));
}

TEST_F(BatchCommand, ABadKeyOrALastingOutageStopsIt) {
  for (const int status : {401, 503}) {
    const ScriptServer server([status](Exchange& exchange) { exchange.respond(status, "No"); });
    const Finished run = run_program(command(server, {"--max-pause", "0"}));
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("stopped: "));
    EXPECT_LE(server.requests().size(), 11U);
  }
  EXPECT_EQ(resume(), 40U);
}

TEST_F(BatchCommand, SendsNothingForABadInputOrAnotherRunsOutput) {
  const ScriptServer server(echo_whole);
  EXPECT_EQ(run_program(command(server, {"--dry-run"})).status, 0);
  const Finished real = run_program(command(server));
  EXPECT_EQ(real.status, 2);
  EXPECT_THAT(real.err, HasSubstr("another request"));
  folder.write("in.jsonl", numbered_prompts(40) + "{oops}\n");
  const Finished bad = run_program(command(server));
  EXPECT_EQ(bad.status, 2);
  EXPECT_THAT(bad.err, HasSubstr("line 41"));
  EXPECT_EQ(run_program(command(server, {"--concurrency", "-1"})).status, 2);
  EXPECT_EQ(server.connections(), 0U);
}

TEST(BatchExample, PrintsEachAnswerOrErrorInOrder) {
  const ScriptServer server([](Exchange& exchange) {
    prompt_of(exchange).ends_with("b") ? exchange.respond(400, "No") : echo_whole(exchange);
  });
  const Finished run = run_example({"batch_prompts", "a", "b", "c"},
                                   {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}});
  EXPECT_THAT(run.out, MatchesPattern("a: Define in one line: a\n"
                                      "b: failed, invalid_request: .*\n"
                                      "c: Define in one line: c\n"));
}

TEST_F(BatchCommand, CountsCutAndFilteredAnswersAndFailsAnAbortedOne) {
  const ScriptServer server([](Exchange& exchange) {
    const std::array reasons{"abort", "SAFETY", "length", "max_tokens"};
    if (exchange.number > 4) return echo_whole(exchange);
    exchange.respond(200, text_event("a", reasons.at(exchange.number - 1)));
  });
  const Finished batch = run_program(command(server));
  EXPECT_THAT(batch.err, HasSubstr("39 of 40 succeeded"));
  EXPECT_THAT(batch.err, HasSubstr("2 cut off by the token limit.\n1 ended by a content filter."));
}

}  // namespace cochat::test::batch_command
