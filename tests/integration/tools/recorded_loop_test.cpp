#include "support/calls.hpp"
#include "support/files.hpp"
#include "support/patterns.hpp"

namespace cochat::test::recorded_loop_test {

TEST(ARecordedLoop, IsReplayedWithTheRetriesOfItsClient) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number > 4) return answer_with("At last.")(exchange);
    exchange.begin(200, {{"retry-after-ms", "0"}});
    exchange.chunk(event(R"({"choices":[{"delta":{"reasoning_content":"Hm"}}]})"));
  });
  asio::io_context io;
  const TempDir folder;
  ClientConfig config = server.config();
  config.max_retries = 5;
  const auto answer_of = [&](const Client& client) {
    return run(io, collect(run_tools(client, std::make_shared<ChatRequest>(question()), {})))
        .text();
  };
  EXPECT_EQ(answer_of(with_recording(Client(io.get_executor(), config), folder.path("calls"))),
            "At last.");
  EXPECT_EQ(answer_of(replay(folder.path("calls"))), "At last.");
}

TEST(ARecordedLoop, HoldsNoKeyThatAToolHasRead) {
  const ScriptServer server(answer_with("It is plainplainplain."));
  asio::io_context io;
  const TempDir folder;
  ClientConfig config = server.config();
  config.api_key = "plainplainplain";
  CallOptions options;
  options.headers = {{"X-Auth", "Bearer otherotherother"}};
  ask(io, with_recording(Client(io.get_executor(), config), folder.path("calls")));
  run(io, with_recording(Client(io.get_executor(), config), folder.path("calls"))
              .complete(question("KEY=plainplainplain TOKEN=otherotherother"), options));
  EXPECT_THAT(read_file(folder.path("calls")), testing::Not(ContainsPattern("plain|other")));
}

}  // namespace cochat::test::recorded_loop_test
