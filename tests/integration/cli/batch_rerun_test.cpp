#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include "echo_server.hpp"
#include "support/json_lines.hpp"
#include "support/process.hpp"

namespace cochat::test::batch_rerun {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Words = std::vector<std::string>;

std::string released(const std::string& name) {
  return source_path("tests/unit/formats/d5b40ba/" + name);
}

class BatchRerun : public testing::Test {
 protected:
  Words command(const ScriptServer& server, const Words& more) const {
    Words all{program_path("cochat"), "batch",      input, "-o", output, "--table", table,
              "--base-url",           server.url(), "-m",  "m",  "-c",   "1"};
    all.insert(all.end(), flags.begin(), flags.end());
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }
  /// Returns the prompts that were sent.
  Words run(const Words& more = {}, int status = 0,
            const ScriptServer::Script& script = echo_within_limit) {
    const ScriptServer server(script);
    const Finished done = run_program(command(server, more));
    EXPECT_EQ(done.status, status) << done.err;
    EXPECT_FALSE(std::filesystem::exists(output + ".aside"));
    said = done.err;
    Words prompts;
    for (const SeenRequest& request : server.requests())
      prompts.push_back(request_from_json(parse_json(request.body)).messages.back().content);
    return prompts;
  }
  /// Goes on from a sample, each of whose answers is "old " and its prompt, but for `answers.txt`.
  void start_from(const std::string& its_input, const std::string& its_output, Words its_flags) {
    input = released(its_input);
    folder.write("out.jsonl", read_file(released(its_output)));
    flags = std::move(its_flags);
  }
  Words answers() const { return column(table, "/answer"); }

  TempDir folder;
  std::string input = folder.write("in.txt", "short\na longer one\nthe very longest of them all\n");
  std::string output = folder.path("out.jsonl");
  std::string table = folder.path("table.jsonl");
  Words flags{"--template", "{line}"};
  std::string said;
};

TEST_F(BatchRerun, AHigherLimitRedoesOnlyWhatWasCutOff) {
  run({"--max-tokens", "2"});
  EXPECT_THAT(run({"--max-tokens", "2"}), IsEmpty());
  EXPECT_THAT(run({"--max-tokens", "4", "--limit", "2"}), ElementsAre("a longer one"));
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("short", "a longer one", "the ve"));
  EXPECT_THAT(run({"--max-tokens", "1000"}), ElementsAre("the very longest of them all"));
  EXPECT_THAT(said, HasSubstr("3 of 3 succeeded (2 earlier)"));
  EXPECT_THAT(column(output, answer_pointer),
              ElementsAre("short", "a longer one", "the very longest of them all"));

  const std::string whole = read_file(output);
  EXPECT_THAT(run({"--max-tokens", "1000"}), IsEmpty());
  EXPECT_THAT(run({"--max-tokens", "999"}, 2), IsEmpty());
  EXPECT_THAT(run({"--max-tokens", "2000", "--seed", "1"}, 2), IsEmpty());
  EXPECT_EQ(read_file(output), whole);
}

TEST_F(BatchRerun, AFirstLimitRedoesWhatTheServersOwnCutOff) {
  run({}, 0, [](Exchange& exchange) {
    exchange.respond(200, text_event("a", exchange.number == 2 ? "length" : "stop"));
  });
  EXPECT_THAT(run({"--max-tokens", "100"}), ElementsAre("a longer one"));
}

TEST_F(BatchRerun, ALimitThatTheServerRefusesCostsNoAnswerAndMayBeLowered) {
  run({"--max-tokens", "4"});
  run({"--max-tokens", "2000000"}, 1, [](Exchange& exchange) { exchange.respond(400, "No"); });
  EXPECT_THAT(answers(), ElementsAre("short", "a longer one", "the very lon"));
  EXPECT_THAT(run({"--max-tokens", "100"}), ElementsAre("the very longest of them all"));
}

TEST_F(BatchRerun, AnAnswerOfTheWrongFormFailsKeepsItsTextAndIsAskedAgain) {
  input = released("answers.txt");
  flags.insert(flags.end(), {"--schema", released("schema.json")});
  run({"--max-tokens", "5"}, 1);
  EXPECT_THAT(said, HasSubstr("1 of 3 succeeded, 2 failed"));
  EXPECT_THAT(answers(), ElementsAre(R"({"yes":true})", R"({"no":1})", R"({"yes":false} i)"));
  EXPECT_THAT(column(table, "/error"),
              ElementsAre("null", HasSubstr("$.yes: is required"), HasSubstr("cut off")));

  EXPECT_THAT(run({"--max-tokens", "5", "--limit", "1"}), IsEmpty());
  EXPECT_THAT(column(output, "/error/code"), ElementsAre("-", "malformed", "truncated"));
  EXPECT_THAT(run({"--max-tokens", "50"}, 1),
              ElementsAre(R"({"no":1})", R"({"yes":false} is long)"));
  EXPECT_THAT(column(table, "/error").at(2), HasSubstr("not JSON"));
}

TEST_F(BatchRerun, AnAnswerOutsideBoundsThatMessagesCannotEnforceKeepsItsTextToo) {
  const std::string schema = folder.write(
      "schema.json", R"({"type":"object","properties":{"n":{"type":"integer","maximum":3}}})");
  run({"--api", "messages", "--schema", schema, "--limit", "1"}, 1, [](Exchange& exchange) {
    exchange.respond(
        200,
        R"({"type":"message","content":[{"type":"text","text":"{\"n\":4}"}],"stop_reason":"end_turn"})");
  });
  EXPECT_THAT(answers(), ElementsAre(R"({"n":4})"));
  EXPECT_THAT(column(table, "/error"), ElementsAre(HasSubstr("$.n")));
}

TEST_F(BatchRerun, TheTableHasJsonWithoutItsFence) {
  run({"--schema", released("schema.json"), "--limit", "1"}, 0,
      answer_with(R"(```json\n{\"yes\":true}\n```)"));
  EXPECT_EQ(parse_json(answers().at(0)), parse_json(R"({"yes":true})"));
}

TEST_F(BatchRerun, AHigherLimitMendsARunWhoseEveryAnswerFailed) {
  input = folder.write("in.jsonl",
                       R"({"prompt": "[1, 2]", "response_format": {"type": "json_object"}})");
  flags.clear();
  run({"--max-tokens", "1"}, 1);
  EXPECT_THAT(run({"--max-tokens", "2"}), ElementsAre("[1, 2]"));
}

TEST_F(BatchRerun, ARowThatIsNotChosenMayBeBad) {
  input = folder.write("in.jsonl", "{\"line\": \"a long one\"}\n{}\n{");
  run({"--limit", "1", "--max-tokens", "1"});
  EXPECT_THAT(run({"--limit", "1", "--max-tokens", "9"}), ElementsAre("a long one"));
}

TEST_F(BatchRerun, ASignalLeavesTheTableUpToDate) {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::filesystem::remove(output);
    run({"--shard", "3/3"});
    const ScriptServer server([](Exchange& exchange) {
      exchange.number == 1 ? echo_within_limit(exchange) : exchange.wait_for_close();
    });
    Process batch(command(server, {}));
    server.wait_for_requests(2);
    batch.signal(signal);
    EXPECT_EQ(batch.finish().status, 130);
    EXPECT_THAT(answers(), ElementsAre("short", "null", "the very longest of them all"));
    EXPECT_THAT(column(table, "/error"), ElementsAre("null", "not sent", "null"));
  }
}

TEST_F(BatchRerun, AReleasesAnswersToAlteredNumbersStayWithTheirRows) {
  start_from("numbers.jsonl", "numbers_output.jsonl", {"--template", "{n}", "--id", "id"});
  for (const Words& more : {Words{}, Words{"--max-tokens", "50"}}) {
    EXPECT_THAT(run(more), IsEmpty());
    EXPECT_THAT(said, HasSubstr("first on line 2"));
    EXPECT_THAT(answers(), ElementsAre("old 7", "old 1.1", R"(old {"a":[100.0,0]})",
                                       HasSubstr("old [-18337.")));
    EXPECT_THAT(column(output, "/custom_id"),
                ElementsAre("89014103211118510720", "1.50", "3", "4"));
  }
}

const std::string merged = "old Best buy ever\t5\nb\tfine\t3\nc\tthe screen is 27";

TEST_F(BatchRerun, AReleasesAnswersFollowRowsThatStrayQuotesHadRenumbered) {
  start_from("quotes.tsv", "quotes_output.jsonl", {"--template", "{text}"});
  EXPECT_THAT(run({"--limit", "2"}), ElementsAre("\"Best buy ever", "fine"));
  EXPECT_THAT(run(), ElementsAre("the screen is 27\""));
  EXPECT_THAT(said, Not(HasSubstr("earlier release")));
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_THAT(answers(),
              ElementsAre("\"Best buy ever", "fine", "the screen is 27\"", "old ok", "old good"));
  EXPECT_THAT(column(output, "/custom_id"), ElementsAre("1", "2", "3", "4", "5", "merged_1", "6"));
  EXPECT_EQ(column(output, answer_pointer).at(5), merged);
}

TEST_F(BatchRerun, AReleasesAnswerToMergedRowsMakesWayEvenAfterAKill) {
  start_from("quotes.tsv", "quotes_by_id_output.jsonl", {"--template", "{text}", "--id", "key"});
  const ScriptServer server([](Exchange& exchange) {
    exchange.number == 1 ? echo_within_limit(exchange) : exchange.wait_for_close();
  });
  Process batch(command(server, {}));
  server.wait_for_requests(2);
  batch.signal(SIGKILL);
  batch.finish();
  EXPECT_THAT(run(), ElementsAre("fine", "the screen is 27\""));
  EXPECT_THAT(column(output, "/custom_id"),
              ElementsAre("a", "b", "c", "d", "e", "merged_a", "Total"));
  EXPECT_THAT(column(output, answer_pointer),
              ElementsAre("\"Best buy ever", "fine", "the screen is 27\"", "old ok", "old good",
                          merged, "old "));
}

TEST_F(BatchRerun, AnswersThatAReleaseAcceptedStayUnlessAHigherLimitRedoesThem) {
  start_from("answers.txt", "answers_output.jsonl",
             {"--template", "{line}", "--schema", released("schema.json")});
  EXPECT_THAT(run({"--max-tokens", "5"}), IsEmpty());
  EXPECT_EQ(read_file(output), read_file(released("answers_output.jsonl")));
  run({"--max-tokens", "50"}, 0, answer_with(R"({\"yes\":false})"));
  EXPECT_THAT(answers(), ElementsAre(R"({"yes":true})", R"({"no":1})", R"({"yes":false})"));
}

}  // namespace cochat::test::batch_rerun
