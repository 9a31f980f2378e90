// The snippets of docs/agents.md. They stand outside the namespace cochat, as a user's code does.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <cochat/cochat.hpp>
#include <map>

#include "support/async.hpp"
#include "support/files.hpp"

namespace agents_manual {

namespace asio = boost::asio;

struct Verdict {
  bool is_safe = false;
};
BOOST_DESCRIBE_STRUCT(Verdict, (), (is_safe))

class AgentsManual : public testing::Test {
 protected:
  asio::awaitable<std::string> answer(cochat::Client client) {
    const cochat::LoopEnd end = co_await cochat::collect(cochat::run_tools(client, chat, tools));
    if (end.reason == cochat::LoopEnd::pending) co_return "Someone must approve a call.";
    co_return end.text();
  }

  asio::awaitable<bool> judge(cochat::Client client) {
    const Verdict verdict = co_await cochat::complete_as<Verdict>(client, chat, tools);
    co_return verdict.is_safe;
  }

  asio::awaitable<void> record_and_replay(cochat::Client client, std::string path) {
    const auto my_agent = [this](cochat::Client model) {
      chat->messages.resize(1);
      return answer(std::move(model));
    };
    const std::string live = co_await my_agent(cochat::with_recording(client, path));
    const std::string replayed = co_await my_agent(cochat::replay(path));
    EXPECT_EQ(replayed, live);
  }

  asio::awaitable<void> store_all(cochat::Client client, cochat::EmbedRequest request) {
    COCHAT_FOR_CO_AWAIT(const cochat::Embeddings& part, client.embed_parts(request)) {
      for (std::size_t i = 0; i < part.vectors.size(); ++i) {
        stored[request.texts[part.first + i]] = part.vectors[i];
      }
    }
  }

  asio::io_context io;
  cochat::Client dry{std::make_shared<cochat::DryRunBackend>()};
  std::shared_ptr<cochat::ChatRequest> chat =
      std::make_shared<cochat::ChatRequest>("gpt-5", std::vector{cochat::Message::user("Hi")});
  std::vector<cochat::Tool> tools;
  std::map<std::string, std::vector<float>> stored;
};

TEST_F(AgentsManual, RunsALoopToItsEnd) {
  EXPECT_THAT(cochat::test::run(io, answer(dry)), testing::EndsWith("You said: Hi"));
  chat->messages.pop_back();
  cochat::DryRunConfig config;
  config.script = {cochat::DryRunReply(R"({"is_safe": true})")};
  EXPECT_TRUE(cochat::test::run(
      io, judge(cochat::Client(std::make_shared<cochat::DryRunBackend>(config)))));
}

TEST_F(AgentsManual, KeepsToABudget) {
  cochat::Client client = dry;
  const cochat::Budget budget = cochat::Budget::dollars(5);
  client = cochat::with_budget(client, budget);
  cochat::test::run(io, answer(client));
  EXPECT_GT(budget.spent().dollars(), 0);
}

TEST_F(AgentsManual, RecordsAndReplays) {
  const cochat::test::TempDir folder;
  cochat::test::run(io, record_and_replay(dry, folder.path("calls.jsonl")));
}

TEST_F(AgentsManual, StoresEachPartOfAnEmbedding) {
  cochat::EmbedRequest request("e", {"a", "b", "c"});
  request.batch_size = 2;
  cochat::test::run(io, store_all(dry, request));
  EXPECT_EQ(stored.at("c"), cochat::test::run(io, dry.embed(request)).vectors.at(2));
}

}  // namespace agents_manual
