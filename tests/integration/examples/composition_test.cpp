#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/latch.hpp"
#include "support/process.hpp"
#include "support/script_server.hpp"

namespace cochat::test::composition_test {

const std::string role_event = event(R"({"choices":[{"delta":{"role":"assistant"}}]})");

Finished run_example(const ScriptServer& server, std::vector<std::string> command) {
  return test::run_example(std::move(command),
                           {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", "m"}});
}

bool asks(const Exchange& exchange, const std::string& model) {
  return exchange.request.body.find('"' + model + '"') != std::string::npos;
}

/// The model "silent" sends only a role, and the others finish only once it was hung up on.
class SilentModel {
 public:
  void operator()(Exchange& exchange) {
    exchange.begin();
    exchange.chunk(role_event);
    if (asks(exchange, "silent")) {
      began_.count_down();
      exchange.wait_for_close();
      closed_.count_down();
      return;
    }
    began_.wait();
    exchange.chunk(text_event("Seven"));
    closed_.wait();
    exchange.chunk(text_event(".", "stop") + done_event);
    exchange.end();
  }

 private:
  Latch began_{1};
  Latch closed_{1};
};

TEST(Race, CancelsTheLoserWhileTheWinnerGoesOn) {
  for (const auto& [one, other] : {std::pair("silent", "quick"), std::pair("quick", "silent")}) {
    SilentModel script;
    const ScriptServer server(std::ref(script));
    const Finished race = run_example(server, {"race", one, other});
    EXPECT_EQ(race.status, 0) << race.err;
    EXPECT_EQ(race.out, "Seven.\n");
  }
}

TEST(Race, FailsOnlyIfBothDo) {
  const ScriptServer server([](Exchange& exchange) {
    if (asks(exchange, "quick")) return answer_with("Seven.")(exchange);
    exchange.respond(404, R"({"error":{"message":"no such model"}})");
  });
  EXPECT_EQ(run_example(server, {"race", "missing", "quick"}).out, "Seven.\n");
  const Finished both = run_example(server, {"race", "missing", "absent"});
  EXPECT_EQ(both.status, 1);
  EXPECT_THAT(both.err, testing::StartsWith("not_found: "));
}

TEST(Fallback, TakesOverFromAModelThatSendsOnlyARole) {
  const ScriptServer server([](Exchange& exchange) {
    if (asks(exchange, "spare")) return answer_with("Seven.")(exchange);
    exchange.begin();
    exchange.chunk(role_event);
    exchange.wait_for_close();
  });
  const Finished fallback = run_example(server, {"fallback", "silent", "200", "spare"});
  EXPECT_EQ(fallback.status, 0) << fallback.err;
  EXPECT_EQ(fallback.out, "Seven.\n");
}

TEST(Fallback, IsNotAskedOnceTheFirstTokenHasCome) {
  const ScriptServer server(answer_with("Seven."));
  EXPECT_EQ(run_example(server, {"fallback", "quick", "600000", "spare"}).out, "Seven.\n");
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST(Sentences, DoNotDependOnWhereChunksEnd) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.begin();
    for (const char* text : {"Pi is 3.", "14.", "  Is it? Ye", "s"})
      exchange.chunk(text_event(text));
    exchange.chunk(done_event);
    exchange.end();
  });
  EXPECT_EQ(run_example(server, {"sentences"}).out, "> Pi is 3.14.\n> Is it?\n> Yes\n");
}

TEST(FanOut, GivesEachConsumerMoreThanAChannelHoldsAndThenTheEnd) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.begin();
    for (int i = 0; i < 100; ++i) exchange.chunk(text_event("x"));
    if (exchange.number == 1) exchange.chunk(done_event);
    exchange.end();
  });
  EXPECT_EQ(run_example(server, {"fan_out"}).out, std::string(100, 'x') + "\n(100 bytes)\n");
  const Finished cut = run_example(server, {"fan_out"});
  EXPECT_EQ(cut.out, std::string(100, 'x'));
  EXPECT_THAT(cut.err, testing::StartsWith("truncated: "));
}

TEST(NoCoroutines, UsesCallbacksAndFutures) {
  const ScriptServer server(answer_with("Seven."));
  const Finished program = run_example(server, {"no_coroutines"});
  EXPECT_EQ(program.status, 0) << program.err;
  EXPECT_EQ(program.out, "Seven.\nSeven.\nSeven.\n");
}

TEST(NoCoroutines, ReportsAFailureOfAnyOfItsCalls) {
  for (const int failing : {1, 2, 3}) {
    const ScriptServer server([failing](Exchange& exchange) {
      if (exchange.number != failing) return answer_with("Seven.")(exchange);
      exchange.respond(401, R"({"error":{"message":"wrong key"}})");
    });
    const Finished program = run_example(server, {"no_coroutines"});
    EXPECT_EQ(program.status, 1);
    EXPECT_THAT(program.err, testing::StartsWith("authentication: "));
  }
}

}  // namespace cochat::test::composition_test
