#include <boost/asio/thread_pool.hpp>
#include <filesystem>

#include "support/calls.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace cochat::test::coding_agent_test {

/// A folder with a mistake in it, and files that the agent must not reach.
class CodingAgent : public testing::Test {
 protected:
  void SetUp() override {
    skip_on_windows("That example is not built with MinGW, whose std::filesystem sees no links.");
    std::filesystem::create_directory(root);
    outside.write("work/sum.cpp", "int sum(int a, int b) {\n  return a - b;\n}\n");
    outside.write("work/.env", "return secret");
    std::filesystem::create_symlink(outside.write("private", "return secret"), root + "/link");
  }

  Finished agent(const std::string& flag, const std::string& file, std::string_view input,
                 const std::string& url = "http://127.0.0.1:1") const {
    return run_program({program_path("coding_agent"), root, "Mend sum().", flag, file},
                       {{"OPENAI_BASE_URL", url}, {"OPENAI_MODEL", "scripted"}}, input);
  }

  TempDir outside;
  std::string root = outside.path("work");
  std::string recording = source_path("tests/integration/examples/coding_agent.jsonl");
};

/// Stands in for a model when the recording is made.
std::vector<DryRunReply> script() {
  const std::string mend = R"({"path":"sum.cpp","old_text":"a - b","new_text":"a + b"})";
  return {DryRunReply().tool_call("delegate", R"({"text":"Where is sum?"})"),
          DryRunReply().tool_call("search", R"({"text":"return"})"),
          DryRunReply("In sum.cpp."),
          DryRunReply()
              .tool_call("read", R"({"path":"sum.cpp"})")
              .tool_call("read", R"({"path":"link"})")
              .tool_call("read", R"({"path":"../private"})")
              .tool_call("read", R"({"path":".env"})"),
          DryRunReply().tool_call("edit", R"({"path":"new/a.txt","old_text":"","new_text":"a"})"),
          DryRunReply().tool_call("edit", mend),
          DryRunReply("It adds now.")};
}

TEST_F(CodingAgent, MendsAFileFromItsRecording) {
  const Finished done = agent("--replay", recording, "n\ny\n");
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(done.out, "It adds now.\n");
  EXPECT_THAT(done.err, HasSubstr("[delegate: search {"));
  EXPECT_THAT(read_file(root + "/sum.cpp"), HasSubstr("return a + b;"));
  EXPECT_FALSE(std::filesystem::exists(root + "/new"));
  EXPECT_THAT(agent("--replay", recording, "").err,
              HasSubstr(R"(sum.cpp:2: \u0020 return a + b;)"));
}

// After a change to the agent, set COCHAT_RECORD_TO to a new file, and put that in place of the
// old.
TEST_F(CodingAgent, ShowsTheModelNothingOutsideItsFolder) {
  DryRunConfig config;
  config.script = script();
  asio::thread_pool thread(1);
  Server server(thread.get_executor(), Client(std::make_shared<DryRunBackend>(config)));
  const char* wanted = std::getenv("COCHAT_RECORD_TO");
  const std::string file = wanted != nullptr ? wanted : outside.path("calls.jsonl");
  EXPECT_EQ(agent("--record", file, "n\ny\n", server.url()).out, "It adds now.\n");
  EXPECT_THAT(read_file(file),
              testing::AllOf(HasSubstr("a - b"), testing::Not(HasSubstr("secret"))));
}

}  // namespace cochat::test::coding_agent_test
