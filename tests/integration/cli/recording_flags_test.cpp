#include "support/calls.hpp"
#include "support/files.hpp"
#include "support/listening.hpp"

namespace cochat::test::recording_flags {

class RecordingFlags : public testing::Test {
 protected:
  Finished command(std::vector<std::string> words) const {
    return run_cochat(std::move(words), {{"OPENAI_BASE_URL", server.url()},
                                         {"OPENAI_MODEL", "m"},
                                         {"OPENAI_API_KEY", "hunter2hunter2"}});
  }

  ScriptServer server{[](Exchange& exchange) {
    if (exchange.request.body.find("bad") == std::string::npos) return answer_with("Yes")(exchange);
    exchange.respond(401, R"({"error": {"message": "hunter2hunter2 is wrong"}})");
  }};
  TempDir folder;
  std::string path = folder.path("calls.jsonl");
};

TEST_F(RecordingFlags, PlayAnswersAndErrorsOfAskBack) {
  const Finished good = command({"ask", "--record", path, "--json", "good"});
  const Finished bad = command({"ask", "--record", path, "bad"});
  EXPECT_THAT(read_file(path), testing::Not(HasSubstr("hunter2")));
  EXPECT_EQ(command({"ask", "--replay", path, "--json", "good"}).out, good.out);
  const Finished again = command({"ask", "--replay", path, "bad"});
  EXPECT_EQ(std::tie(again.status, again.err), std::tie(bad.status, bad.err));
  EXPECT_THAT(command({"ask", "--replay", path, "goods"}).err, HasSubstr("on line 2, differs at"));
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST_F(RecordingFlags, WorkForABatchAndTheRelay) {
  const std::string input = folder.write("in.csv", "prompt\na\nb\nc\n");
  for (const std::string flag : {"--record", "--replay"}) {
    const Finished batch = command(
        {"batch", input, "--template", "{prompt}", "-o", folder.path(flag + ".jsonl"), flag, path});
    EXPECT_EQ(batch.status, 0) << batch.err;
  }
  const std::string recorded = read_file(path);
  EXPECT_EQ(command({"batch", input, "--template", "{prompt}", "-o", folder.path("out"), "--replay",
                     path, "--table", path})
                .status,
            2);
  EXPECT_EQ(command({"profile", "--requests", "1", "--replay", path, "--records", path}).status, 2);
  EXPECT_EQ(read_file(path), recorded);
  const auto relay =
      Listening::cochat({"relay", "--replay", path}, {{"OPENAI_BASE_URL", server.url()}});
  EXPECT_EQ(command({"ask", "--base-url", relay.url(), "b"}).out, "Yes\n");
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST_F(RecordingFlags, RefuseAForeignFileBeforeAnyCall) {
  const std::string notes = folder.write("notes.txt", "My notes");
  for (const char* flag : {"--record", "--replay"}) {
    const Finished refused = command({"ask", flag, notes, "Hi"});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("line 1"));
  }
  EXPECT_EQ(command({"ask", "--record", path, "--replay", path, "Hi"}).status, 2);
  EXPECT_EQ(read_file(notes), "My notes");
  EXPECT_EQ(server.connections(), 0U);
}

}  // namespace cochat::test::recording_flags
