#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

namespace cochat::test::examples_test {

Finished run_example(const std::string& name, const std::string& url) {
  return test::run_example({name}, {{"OPENAI_BASE_URL", url}, {"OPENAI_MODEL", "m"}});
}

TEST(AgentExamples, RunAgainstTheMock) {
  Process mock({program_path("cochat"), "mock", "--listen", "127.0.0.1:0"});
  const std::string line = mock.wait_for_out("\n");
  const std::size_t start = line.find("http");
  const std::string url = line.substr(start, line.find('\n') - start);

  const Finished agent = run_example("tool_agent", url);
  EXPECT_EQ(agent.status, 0) << agent.err;
  EXPECT_THAT(agent.out, testing::StartsWith("[thermometer: 18 C in Lisbon]\n"));
  EXPECT_THAT(agent.out, testing::EndsWith("A tool said: 18 C in Lisbon\n"));
  const Finished extract = run_example("extract", url);
  EXPECT_EQ(extract.status, 0) << extract.err;
  EXPECT_EQ(extract.out, "1 x example\nto example\n");
}

TEST(AgentExamples, ExtractSaysWhyAnAnswerIsNoOrder) {
  const ScriptServer server(answer_with("[]"));
  const Finished extract = run_example("extract", server.url());
  EXPECT_EQ(extract.status, 1);
  EXPECT_EQ(extract.err, "malformed: $: expected an object, found an array\n");
}

}  // namespace cochat::test::examples_test
