#include <gmock/gmock.h>

#include <filesystem>

#include "support/json_lines.hpp"
#include "support/patterns.hpp"
#include "support/peers.hpp"

namespace cochat::test::llama_load {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(LlamaLoad, ABatchKeepsAnOverlongPromptApart) {
  COCHAT_NEEDS(llama);
  const LlamaServer server;
  const TempDir folder;
  const std::string input =
      folder.write("in", numbered_prompts(2) + R"({"prompt":")" + std::string(6000, 'x') + "\"}\n");
  const std::string output = folder.path("out");
  const Finished run = run_cochat({"batch", input, "--output", output, "--base-url", server.url(),
                                   "--model", "tiny", "--extra-body", R"({"max_tokens":6})"});
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(column(output, "/response/body/usage/completion_tokens"), ElementsAre("6", "6", "-"));
  EXPECT_THAT(column(output, "/error/code"), ElementsAre("-", "-", "context_length"));
}

TEST(LlamaLoad, AProfileCountsTheServersTokens) {
  COCHAT_NEEDS(llama);
  const LlamaServer server;
  for (const std::string load : {"--concurrency=3", "--rate=50", "--no-stream"}) {
    const Finished run = run_cochat({"profile", "--requests", "6", load, "--max-tokens", "8",
                                     "--json", "--base-url", server.url(), "--model", "tiny"});
    ASSERT_EQ(run.status, 0) << run.err;
    const boost::json::value report = parse_json(run.out);
    EXPECT_EQ(report.at("output_tokens"), 48);
    EXPECT_EQ(report.at("requests_without_usage"), 0);
    EXPECT_EQ(report.at("ttft_ms").is_null(), load == "--no-stream");
  }
}

TEST(LlamaLoad, TheGgufExampleRunsTheModelInProcess) {
  COCHAT_NEEDS(llama);
  const std::string program = program_path("gguf");
  ASSERT_TRUE(std::filesystem::exists(program)) << "libllama is new: run CMake again";
  const Finished run = run_program({program, peer_path("tiny.gguf"), "Hello", "12"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, MatchesPattern("(hello| world| the| a| stream){12}\n"));
  EXPECT_THAT(run.err, HasSubstr("12 out; finish: length"));
  EXPECT_EQ(run_program({program, peer_path("tiny.gguf"), "Hello", "12"}).out, run.out);
  EXPECT_THAT(run_program({program, peer_path("tiny.gguf"), std::string(6000, 'x')}).err,
              HasSubstr("context_length"));
  EXPECT_THAT(run_program({program, program, "Hello"}).err, HasSubstr("is not a GGUF model"));
}

}  // namespace cochat::test::llama_load
