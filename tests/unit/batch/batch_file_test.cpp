#include <unistd.h>

#include <cochat/batch_file.hpp>
#include <filesystem>
#include <fstream>

#include "base/open_file.hpp"
#include "support/async.hpp"
#include "support/echo.hpp"
#include "support/json_lines.hpp"
#include "support/system.hpp"

namespace cochat::test::batch_files {

using testing::ElementsAre;
using testing::HasSubstr;

class BatchFiles : public testing::Test {
 protected:
  /// Runs the batch, and returns the prompts that it sent.
  std::vector<std::string> run_file() {
    echo.asked.clear();
    run(io, to_vector(BatchFile(input, output, defaults).run(echo.client())));
    return echo.asked;
  }
  /// Why the batch does not start. The output must be as it was.
  std::string refusal() {
    const auto state = [&] { return std::filesystem::exists(output) ? read_file(output) : "none"; };
    const std::string before = state();
    const Error error = error_of([&] { BatchFile(input, output, defaults); });
    EXPECT_EQ(error.kind(), ErrorKind::invalid_request);
    EXPECT_EQ(state(), before);
    return error.what();
  }
  void fail(std::string failing) {
    echo.before = [failing](const std::string& prompt, DryRunReply& reply) {
      if (prompt == failing) reply.fail(with_status(ErrorKind::context_length, 400));
    };
  }

  /// Calls `edit` with the output's two lines before the third result. Returns how the run ends.
  std::string run_with_edit(
      const std::function<void(const std::string&, const std::string&)>& edit) {
    std::filesystem::remove(output);
    std::filesystem::remove(aside);
    BatchOptions options;
    options.concurrency = 1;
    BatchFile file(input, output);
    async_generator<BatchResult> results = file.run(echo.client(), options);
    for (int i = 0; i < 2; ++i) run<std::optional<BatchResult>>(io, results.next());
    const std::string text = read_file(output);
    edit(text.substr(0, text.find('\n') + 1), text.substr(text.find('\n') + 1));
    std::string end = "well";
    try {
      run(io, to_vector(std::move(results)));
    } catch (const std::exception& error) {
      end = error.what();
    }
    succeeded = file.succeeded();
    return end;
  }

  asio::io_context io;
  Echo echo;
  TempDir folder;
  std::string input = folder.write("in.jsonl", numbered_prompts(3));
  std::string output = folder.path("out.jsonl");
  std::string aside = output + ".aside";
  RequestDefaults defaults;
  std::size_t succeeded = 0;
};

TEST_F(BatchFiles, ReadsTheThreeKindsOfLineAndFillsInDefaults) {
  input = source_path("tests/unit/formats/e1a7624/batch_input.jsonl");
  defaults.model = "default";
  defaults.extra_body = {{"top_k", 5}, {"max_tokens", 9}};
  const std::vector<ChatRequest> requests = read_requests(input, defaults);
  ASSERT_EQ(requests.size(), 3U);
  EXPECT_EQ(requests[0].model, "gpt-5-mini");
  EXPECT_EQ(requests[1].model, "default");
  EXPECT_EQ(requests[1].max_tokens, 20);
  EXPECT_EQ(requests[2].max_tokens, 9);
  EXPECT_EQ(requests[2].messages, std::vector{Message::user("Grüße")});
  EXPECT_EQ(requests[2].extra, (boost::json::object{{"top_k", 5}}));
}

TEST_F(BatchFiles, ResumesAnOutputOfFormatOne) {
  input = source_path("tests/unit/formats/e1a7624/batch_input.jsonl");
  folder.write("out.jsonl",
               read_file(source_path("tests/unit/formats/e1a7624/batch_output.jsonl")));
  EXPECT_THAT(run_file(), ElementsAre("Name a colour."));
  EXPECT_THAT(column(output, "/custom_id"), ElementsAre("capital", "2", "3"));
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("Paris.", "Name a colour.", "Hallo!"));
}

TEST_F(BatchFiles, FilesAsPeopleSaveThemReadLikeCleanOnes) {
  const std::vector<ChatRequest> clean = read_requests(input);
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : numbered_prompts(3) + "\r\n") {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& bytes : std::vector<std::string>{
           "\xEF\xBB\xBF{\"prompt\":\"1\"}\r\n{\"prompt\":\"2\"}\r\n{\"prompt\":\"3\"}",
           "\n {\"prompt\":\"1\"}\r{\"prompt\":\"2\"} \r \t\r{\"prompt\":\"3\"}\n\n", little, big,
           std::string(65530, ' ') + numbered_prompts(3)}) {
    EXPECT_EQ(read_requests(folder.write("variant", bytes)), clean);
  }
}

TEST_F(BatchFiles, NamesEachBadLineBeforeItMakesAnOutput) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"prompt": oops})", "line 5: bad JSON at column 12"},
      {R"(["a"])", "line 5: each line must be one JSON object"},
      {R"({"text": "a"})", "line 5: it needs body, messages or prompt"},
      {R"({"prompt": 1})", "line 5: prompt must be a string"},
      {R"({"messages": []})", "messages"},
      {R"({"prompt": "a", "messages": []})", "both prompt and messages"},
      {R"({"messages": [{"content": "a"}]})", "messages[0].role"},
      {R"({"url": "/v1/embeddings", "body": {}})", "/v1/embeddings"},
      {R"({"custom_id": [], "prompt": "a"})", "custom_id must be"},
      {R"({"custom_id": "2", "prompt": "a"})", R"(line 5: custom_id "2" is also that of line 2)"}};
  for (const auto& [line, message] : cases) {
    folder.write("in.jsonl", numbered_prompts(3) + "\r\n" + line);
    EXPECT_THAT(refusal(), testing::AllOf(HasSubstr("in.jsonl: line 5: "), HasSubstr(message)));
  }
  folder.write("in.jsonl", "[\n{\"prompt\": \"a\"}\n]");
  EXPECT_THAT(refusal(), HasSubstr("JSON Lines has one whole object on each line"));
  folder.write("in.jsonl", "1\n2\n3\n4\n5\n6\n7\n");
  EXPECT_THAT(refusal(),
              testing::EndsWith("line 5: each line must be one JSON object; 7 bad lines in all"));
}

TEST_F(BatchFiles, AResultIsOnDiskWhenItIsGivenAndTheEndIsInOrder) {
  const DryRunGate gate;
  echo.before = [gate](const std::string& prompt, DryRunReply& reply) {
    if (prompt == "1") reply.hold(gate);
  };
  async_generator<BatchResult> results = BatchFile(input, output).run(echo.client());
  EXPECT_EQ(run<std::optional<BatchResult>>(io, results.next())->index(), 1U);
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("2"));
  EXPECT_THAT(refusal(), HasSubstr("another batch is writing to it"));
  gate.release();
  run(io, to_vector(std::move(results)));
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
  EXPECT_FALSE(std::filesystem::exists(output + ".cochat-tmp"));
}

TEST_F(BatchFiles, ARerunDoesNewLinesAndThenFailedOnes) {
  fail("2");
  run_file();
  EXPECT_THAT(column(output, "/error/code"), ElementsAre("-", "context_length", "-"));
  EXPECT_THAT(column(output, "/response/status_code"), ElementsAre("200", "400", "200"));
  fail("none");
  folder.write("in.jsonl", numbered_prompts(4));
  EXPECT_THAT(run_file(), ElementsAre("4", "2"));
  EXPECT_EQ(column(output, answer_pointer), numerals(4));
  EXPECT_THAT(run_file(), ElementsAre());
}

TEST_F(BatchFiles, OneObjectCanRunAgain) {
  fail("1");
  BatchFile file(input, output);
  run(io, to_vector(file.run(echo.client())));
  EXPECT_EQ(file.succeeded(), 2U);
  fail("none");
  EXPECT_EQ(run(io, to_vector(file.run(echo.client()))).size(), 1U);
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
}

TEST_F(BatchFiles, MendsALastLineThatIsTornAnywhere) {
  run_file();
  const std::string whole = read_file(output);
  const std::size_t last = whole.rfind('\n', whole.size() - 2) + 1;
  for (std::size_t size = last; size < whole.size() - 1; ++size) {
    folder.write("out.jsonl", whole.substr(0, size) + std::string(size % 2 * 100, '\0'));
    ASSERT_EQ(BatchFile(input, output).succeeded(), 2U);
    ASSERT_EQ(read_file(output), whole.substr(0, last));
  }
  folder.write("out.jsonl", whole.substr(0, whole.size() - 1));
  EXPECT_EQ(BatchFile(input, output).succeeded(), 3U);
  EXPECT_EQ(read_file(output), whole);
}

TEST_F(BatchFiles, RefusesTheOutputOfOtherRequests) {
  run_file();
  defaults.model = "other";
  EXPECT_THAT(refusal(), HasSubstr("line 1 is the result of another request"));
  defaults = RequestDefaults();
  defaults.extra_body["top_k"] = 1;
  EXPECT_THAT(refusal(), HasSubstr("line 1 is the result of another request"));
  defaults = RequestDefaults();
  folder.write("in.jsonl", numbered_prompts(2));
  EXPECT_THAT(refusal(), HasSubstr("line 3 is the result of another request"));
}

/// The last of the prompts "1", "2" and "3".
class LastPrompt : public BatchInput {
 public:
  std::string name() const override { return "the last"; }
  void rewind() override { is_given_ = false; }
  std::optional<boost::json::value> next() override {
    if (std::exchange(is_given_, true)) return std::nullopt;
    return boost::json::object{{"prompt", "3"}};
  }
  std::size_t line() const override { return 3; }
  bool is_partial() const override { return true; }

 private:
  bool is_given_ = false;
};

TEST_F(BatchFiles, APartialInputLeavesOtherAnswersAtTheEnd) {
  run_file();
  BatchFile file(std::make_shared<LastPrompt>(), output);
  EXPECT_TRUE(run(io, to_vector(file.run(echo.client()))).empty());
  EXPECT_EQ(file.size(), 1U);
  EXPECT_EQ(file.succeeded(), 1U);
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("3", "1", "2"));
}

TEST_F(BatchFiles, RefusesFilesThatItDidNotWrite) {
  for (const char* bytes : {"my notes", "{\"prompt\":\"1\"}\n", "{\"id\":\"batch_req_1\"}"}) {
    folder.write("out.jsonl", bytes);
    EXPECT_THAT(refusal(), HasSubstr("line 1 is not a result that cochat wrote"));
  }
  folder.write("out.jsonl", R"({"cochat":{"format":2}})");
  EXPECT_THAT(refusal(), HasSubstr("has format 2"));
}

TEST_F(BatchFiles, TheSameRequestsMayBeWrittenAnotherWay) {
  folder.write("in.jsonl", R"({"prompt":"é","temperature":1,"top_p":0.1})");
  run_file();
  folder.write("in.jsonl", R"({ "top_p": 1e-1, "temperature": 1.0, "prompt": "\u00e9" })");
  EXPECT_THAT(run_file(), ElementsAre());
}

TEST_F(BatchFiles, ALineThatFailedMayBeCorrected) {
  fail("2");
  run_file();
  folder.write("in.jsonl", "{\"prompt\":\"1\"}\n{\"prompt\":\"two\"}\n{\"prompt\":\"3\"}\n");
  EXPECT_THAT(run_file(), ElementsAre("two"));
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("1", "two", "3"));
}

TEST_F(BatchFiles, NoticesAnInputThatChangesUnderIt) {
  BatchFile file(input, output);
  folder.write("in.jsonl", numbered_prompts(1));
  EXPECT_THAT(error_of(io, to_vector(file.run(echo.client()))).what(), HasSubstr("changed"));
  EXPECT_EQ(column(output, answer_pointer), numerals(1));
}

using Line = const std::string&;

TEST_F(BatchFiles, AnAnswerThatIsTakenOutCostsOnlyItself) {
  EXPECT_THAT(run_with_edit([&](Line, Line two) { folder.write("out.jsonl", two); }),
              HasSubstr("taken out of it: 1"));
  EXPECT_EQ(succeeded, 2U);
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("2", "3"));
  EXPECT_THAT(run_file(), ElementsAre("1"));

  EXPECT_THAT(run_with_edit(
                  [&](Line one, Line two) { folder.write("out.jsonl", one + two.substr(0, 30)); }),
              HasSubstr("taken out of it: 1"));
  EXPECT_EQ(read_file(aside).size(), 31U);
  EXPECT_THAT(run_file(), ElementsAre("2"));
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
}

TEST_F(BatchFiles, LinesMayBeMovedAndRepeatedDuringARun) {
  EXPECT_EQ(run_with_edit([&](Line one, Line two) {
              folder.write("out.jsonl", two + "\r\n" + one + two.substr(0, two.size() - 1));
            }),
            "well");
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
  EXPECT_FALSE(std::filesystem::exists(aside));
}

TEST_F(BatchFiles, OtherLinesAndSecondAnswersAreSetAside) {
  std::string added;
  const auto add_lines = [&](Line one, Line two) {
    std::string other = one;
    other.replace(other.find(R"("content":"1")"), 13, R"("content":"I")");
    added = other + "my note\n";
    folder.write("out.jsonl", one + added + two);
  };
  EXPECT_THAT(run_with_edit(add_lines), HasSubstr("out.jsonl.aside: 1"));
  EXPECT_EQ(read_file(aside), added);
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
}

TEST_F(BatchFiles, AnOutputThatIsRemovedOrReplacedComesBackWhole) {
  skip_on_windows("It replaces an open file, which neither MinGW nor Wine 8 can.");
  EXPECT_EQ(run_with_edit([&](Line, Line) { std::filesystem::remove(output); }), "well");
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
  EXPECT_THAT(run_with_edit([&](Line, Line two) {
                std::filesystem::rename(folder.write("new", two + "my note"), output);
              }),
              HasSubstr("out.jsonl.aside: 1"));
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
  EXPECT_EQ(read_file(aside), "my note\n");
}

TEST_F(BatchFiles, AResultReachesAReplacedOutputBeforeItIsGiven) {
  skip_on_windows("It replaces an open file, which neither MinGW nor Wine 8 can.");
  async_generator<BatchResult> results = BatchFile(input, output).run(echo.client());
  std::filesystem::rename(folder.write("new", ""), output);
  run<std::optional<BatchResult>>(io, results.next());
  EXPECT_THAT(column(output, answer_pointer), ElementsAre("1"));
  EXPECT_THAT(refusal(), HasSubstr("another batch is writing to it"));
}

TEST_F(BatchFiles, ResultsAreSetAsideWhenAnotherBatchHasTakenThePath) {
  skip_on_windows("It replaces an open file, which neither MinGW nor Wine 8 can.");
  std::optional<BatchFile> other;
  const auto start_another = [&](Line, Line) {
    std::filesystem::remove(output);
    other.emplace(input, output);
  };
  EXPECT_THAT(run_with_edit(start_another), HasSubstr("the results are in " + aside));
  EXPECT_EQ(column(aside, answer_pointer), numerals(3));
  EXPECT_EQ(read_file(output), "");
}

// UBSan opens a pipe to check an object's type, and reports an invalid one if it cannot.
#ifndef __has_feature
#define COCHAT_CAN_RUN_OUT_OF_DESCRIPTORS
#elif !__has_feature(undefined_behavior_sanitizer)
#define COCHAT_CAN_RUN_OUT_OF_DESCRIPTORS
#endif

#ifdef COCHAT_CAN_RUN_OUT_OF_DESCRIPTORS
TEST_F(BatchFiles, FinishesWhenNoDescriptorIsFree) {
  const std::size_t usual = limit_descriptors(64);
  std::vector<int> taken;
  const auto take_all = [&](Line one, Line) {
    std::filesystem::rename(folder.write("new", one + "my note"), output);
    for (int copy = 0; (copy = dup(STDERR_FILENO)) >= 0;) taken.push_back(copy);
  };
  const std::string end = run_with_edit(take_all);
  for (const int copy : taken) close(copy);
  limit_descriptors(usual);
  EXPECT_THAT(end, HasSubstr("out.jsonl.aside: 1"));
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
}
#endif

TEST_F(BatchFiles, AReaderOfTheOutputCostsNoAnswer) {
  BatchFile file(input, output);
  {
    const std::ifstream reader(output);
    const auto run_all = [&] { run(io, to_vector(file.run(echo.client()))); };
    if (platform::replaces_open_files) {
      run_all();
    } else {
      EXPECT_THAT(run_all, testing::ThrowsMessage<std::system_error>(HasSubstr("cannot write")));
    }
    EXPECT_THAT(column(output, answer_pointer), testing::UnorderedElementsAreArray(numerals(3)));
    EXPECT_THAT(refusal(), HasSubstr("another batch is writing to it"));
  }
  file.put_in_order();
  EXPECT_EQ(column(output, answer_pointer), numerals(3));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST_F(BatchFiles, KeepsTheOutputsPermissions) {
  for (const bool wants_private : {false, true}) {
    std::filesystem::remove(output);
    const bool was_private = is_private(OpenFile(output, Opening::append, wants_private).path());
    ASSERT_TRUE(was_private || !wants_private);
    run_file();
    EXPECT_EQ(is_private(output), was_private);
  }
}

TEST_F(BatchFiles, KeepsTheOutputsLinkAndItsTargetsPermissions) {
  const std::string target = OpenFile(folder.path("target"), Opening::create, true).path();
  make_link(target, output);
  run_file();
  EXPECT_EQ(column(target, answer_pointer), numerals(3));
  EXPECT_TRUE(is_private(target));
}

}  // namespace cochat::test::batch_files
