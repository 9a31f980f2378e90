#include <gmock/gmock.h>

#include <cochat/json.hpp>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

namespace cochat::test::ask_input {

using namespace std::string_literals;
using testing::HasSubstr;

class AskInput : public testing::Test {
 protected:
  std::vector<std::string> command(std::vector<std::string> words) const {
    words.insert(words.begin(), {program_path("cochat"), "ask", "--base-url", server.url()});
    return words;
  }
  Finished ask(const std::vector<std::string>& words, std::string_view input) const {
    return run_program(command(words), {}, input);
  }
  std::string last_prompt() const {
    return request_from_json(parse_json(server.requests().back().body)).messages.back().content;
  }

  ScriptServer server{answer_with("hi")};
};

TEST_F(AskInput, ADashAmongTheArgumentsIsStandardInput) {
  const Finished done = ask({"Review", "this:", "-", "Be", "brief"}, "+\tx\r\n-y");
  ASSERT_EQ(done.status, 0);
  EXPECT_EQ(done.err, "");
  EXPECT_EQ(last_prompt(), "Review this:\n\n+\tx\r\n-y\n\nBe brief");
  EXPECT_THAT(ask({"Review", "-"}, "\n").err, HasSubstr("standard input, which is empty"));
  EXPECT_EQ(ask({"-", "-"}, "x").status, 2);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(AskInput, InputThatWaitsStaysUnreadWithAWarning) {
  skip_on_windows("It shares one input among programs, with sh.");
  const TempDir folder;
  std::vector<std::string> words = command({"Summarise"});
  words.insert(words.begin(), {"sh", "-c", R"(cat "$0" | { head -c 1 >&2; "$@"; cat; })",
                               folder.write("diff", ">a diff")});
  const Finished done = run_program(words);
  EXPECT_EQ(done.out, "hi\na diff");
  EXPECT_EQ(done.err,
            ">cochat: warning: standard input was not read; to send it, add - to the arguments\n");
  EXPECT_EQ(last_prompt(), "Summarise");
}

TEST_F(AskInput, APipeThatIsStillOpenGetsAWarningAndNoWait) {
  Process slow(command({"Summarise"}));
  slow.wait_for_err("standard input was not read");
  EXPECT_EQ(slow.finish().status, 0);
}

TEST_F(AskInput, AnInputThatIsEmptyOrClosedGetsNoWarning) {
  EXPECT_EQ(ask({"Summarise"}, "").err, "");
  skip_on_windows("It closes the input with sh.");
  std::vector<std::string> words = command({"Summarise"});
  words.insert(words.begin(), {"sh", "-c", R"("$@" </dev/null; "$@" <&-)", "sh"});
  const Finished none = run_program(words);
  EXPECT_EQ(none.out + none.err, "hi\nhi\n");
}

TEST_F(AskInput, TextThatIsNotUtf8NeedsItsMarkOrItsName) {
  for (const std::string& bytes : {"caf\xE9"s, "h\0i\0"s}) {
    const Finished refused = ask({}, bytes);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("--encoding"));
  }
  EXPECT_EQ(server.requests().size(), 0U);
  ASSERT_EQ(ask({"--encoding", "latin1"}, "caf\xE9").status, 0);
  EXPECT_EQ(last_prompt(), "café");
  ASSERT_EQ(ask({}, "\xFE\xFF\0\xE9"s).status, 0);
  EXPECT_EQ(last_prompt(), "é");
}

}  // namespace cochat::test::ask_input
