#include "support/calls.hpp"

namespace cochat::test::observing {

/// An observer that writes what it hears into `log`.
Observer noting(std::vector<std::string>& log) {
  Observer observer;
  observer.on_response = [&log](const ResponseInfo& response) {
    log.push_back(std::to_string(response.status) + response.request_id);
  };
  observer.on_retry = [&log](const RetryInfo& retry) {
    log.push_back("retry" + std::to_string(retry.number));
  };
  observer.on_first_output = [&log](const ChatChunk& chunk) { log.emplace_back(chunk.text()); };
  observer.on_usage = [&log](const Usage& usage) { log.push_back(to_json(usage)); };
  observer.on_end = [&log](const CallEnd& end) {
    constexpr std::array names{"finished", "failed", "cancelled"};
    log.push_back(std::string(names.at(static_cast<int>(end.outcome))) +
                  (end.usage ? " with usage" : "") +
                  (end.error ? std::string(": ") + end.error->what() : ""));
  };
  return observer;
}

TEST(Observer, OfTheClientAndOfTheCallHearEverythingInOrder) {
  const std::string usage = R"({"total_tokens":5})";
  const ScriptServer server([&](Exchange& exchange) {
    if (exchange.number % 2 == 1) return exchange.respond(429, "", {{"retry-after-ms", "0"}});
    exchange.respond(200,
                     text_event("") + text_event("a", "stop") + event("{\"usage\":" + usage + '}'),
                     {{"x-request-id", "r"}});
  });
  for (const bool is_streamed : {true, false}) {
    std::vector<std::string> of_client;
    std::vector<std::string> of_call;
    ClientConfig config = server.config();
    config.max_retries = 1;
    config.observer = noting(of_client);
    CallOptions options;
    options.observer = noting(of_call);
    asio::io_context io;
    const Client client(io.get_executor(), config);
    run(io, is_streamed ? collect(client.stream(question(), options))
                        : client.complete(question(), options));
    EXPECT_THAT(of_call, ElementsAre("429", "retry1", "200r", "a", usage, "finished with usage"));
    EXPECT_EQ(of_client, of_call);
  }
}

TEST(Observer, HearsOfAFailureOnce) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(400, "no"); });
  std::vector<std::string> log;
  CallOptions options;
  options.observer = noting(log);
  failure_of(server.config(), options);
  EXPECT_THAT(log, ElementsAre("400", "failed: HTTP 400: no"));
}

TEST(Observer, HearsTheEndInTheDestructorAndNothingAfterIt) {
  const ScriptServer server(answer_with("a"));
  std::vector<std::string> log;
  CallOptions options;
  options.observer = noting(log);
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  {
    const auto unpulled = client.stream(question(), options);
  }
  EXPECT_THAT(log, testing::IsEmpty());
  {
    auto stream = client.stream(question(), options);
    stream.async_next(io.get_executor(), [](auto, auto) {});
    io.run_one();
  }
  EXPECT_THAT(log, ElementsAre("cancelled"));
  io.run();
  EXPECT_THAT(log, ElementsAre("cancelled"));
}

TEST(Observer, MayDestroyTheStreamThatItHears) {
  const ScriptServer server(answer_with("a"));
  std::vector<std::string> log;
  asio::io_context io;
  std::optional<async_generator<ChatChunk>> stream;
  CallOptions options;
  options.observer = noting(log);
  options.observer.on_response = [&](const ResponseInfo&) { stream.reset(); };
  stream = Client(io.get_executor(), server.config()).stream(question(), options);
  EXPECT_EQ(error_of(io, stream->next()).kind(), ErrorKind::cancelled);
  EXPECT_THAT(log, ElementsAre("cancelled with usage"));
}

}  // namespace cochat::test::observing
