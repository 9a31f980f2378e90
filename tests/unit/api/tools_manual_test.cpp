// The snippets of docs/tools.md. They stand outside the namespace cochat, as a
// user's code does.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cochat/cochat.hpp>
#include <map>
#include <stdexcept>

#include "support/async.hpp"
#include "support/files.hpp"

namespace tools_manual {

struct Cents {
  std::int64_t count = 0;
};

}  // namespace tools_manual

using tools_manual::Cents;

template <>
struct cochat::JsonForm<Cents> {
  static boost::json::object schema() { return {{"type", "integer"}, {"minimum", 1}}; }
  static Cents read(const boost::json::value& json) {
    const Cents cents{cochat::read_as<std::int64_t>(json)};
    if (cents.count < 1) throw std::range_error("an amount is at least 1 cent");
    return cents;
  }
  static boost::json::value write(Cents cents) { return cents.count; }
};

namespace tools_manual {

namespace asio = boost::asio;
using cochat::test::run;
using cochat::test::to_vector;
using namespace std::chrono_literals;

struct Refund {
  Cents amount;
};
BOOST_DESCRIBE_STRUCT(Refund, (), (amount))

class ToolsManual : public testing::Test {
 protected:
  void answer() { run(io, to_vector(cochat::run_tools(client, chat, tools, options))); }

  asio::io_context io;
  cochat::Client client{std::make_shared<cochat::DryRunBackend>()};
  std::shared_ptr<cochat::ChatRequest> chat = std::make_shared<cochat::ChatRequest>();
  std::map<std::string, std::int64_t> paid;
  std::vector<cochat::Tool> tools{cochat::Tool(
      "refund", "Pays back", [this](const Refund& refund, const cochat::ToolCall& call) {
        paid[call.id] += refund.amount.count;
      })};
  cochat::ToolLoopOptions options;
};

asio::awaitable<bool> ask_person(std::string question) { co_return question.ends_with(":5}"); }

TEST_F(ToolsManual, AsksAPerson) {
  options.approve = [](const cochat::ToolCall& call) -> asio::awaitable<cochat::Approval> {
    if (call.name != "refund") co_return cochat::Approval::allow();
    const bool agrees = co_await ask_person("Refund? " + call.arguments);
    co_return agrees ? cochat::Approval::allow() : cochat::Approval::deny("The manager said no.");
  };
  for (const char* text : {R"(refund {"amount": 5})", R"(refund {"amount": 500})"}) {
    chat->messages.push_back(cochat::Message::user(text));
    answer();
  }
  EXPECT_THAT(paid, testing::ElementsAre(testing::Pair(testing::_, 5)));
  EXPECT_THAT(chat->messages.back().content, testing::HasSubstr("The manager said no."));
  EXPECT_EQ(cochat::Approval().verdict(), cochat::Approval::postponed);
  EXPECT_EQ(cochat::Approval::deny("No").reason(), "No");
}

TEST_F(ToolsManual, TakesACallUpLater) {
  std::map<std::string, cochat::Approval> decisions;
  options.approve = [&](const cochat::ToolCall& call) -> asio::awaitable<cochat::Approval> {
    auto decision = decisions.extract(call.id);
    co_return decision ? decision.mapped() : cochat::Approval::postpone();
  };
  chat->messages.push_back(cochat::Message::user(R"(refund {"amount": 5})"));
  answer();
  const cochat::test::TempDir folder;
  const std::string path = folder.path("chat.json");
  cochat::save_chat(path, *chat);
  EXPECT_TRUE(paid.empty());

  chat->messages = cochat::load_chat(path).messages;
  for (const cochat::ToolCall& call : cochat::pending_calls(*chat)) {
    decisions[call.id] = cochat::Approval::allow();
  }
  answer();
  EXPECT_EQ(paid.size(), 1U);
}

TEST_F(ToolsManual, TrimsBeforeEachRound) {
  options.before_round = [](int round, cochat::ChatRequest& next,
                            std::vector<cochat::Tool>&) -> asio::awaitable<void> {
    cochat::trim_chat(next, 8000);
    next.tool_choice.reset();  // The chat keeps what an earlier loop set.
    if (round == 10) next.tool_choice = cochat::ToolChoice::none;
    co_return;
  };
  chat->messages = {cochat::Message::user(std::string(40'000, 'x')), cochat::Message::user("Hi")};
  chat->tool_choice = cochat::ToolChoice::none;
  answer();
  EXPECT_FALSE(chat->tool_choice.has_value());
  EXPECT_EQ(chat->messages.front().content, "Hi");
  const auto count = [](const cochat::ChatRequest& asked) { return std::ssize(asked.messages); };
  EXPECT_FALSE(cochat::trim_chat(*chat, 1, count));
}

TEST_F(ToolsManual, KeepsAnExceptionFromTheModel) {
  options.describe_error = [](const cochat::ToolCall& call, const std::exception_ptr&) {
    return "Error: " + call.name + " is not available now.";
  };
  tools.emplace_back("look", "Fails", [] { throw std::runtime_error("at 10.0.0.7"); });
  EXPECT_EQ(tools.back().timeout(), cochat::Timeouts::never);
  EXPECT_EQ(tools.back().set_timeout(30s).timeout(), 30s);
  chat->messages.push_back(cochat::Message::user("look"));
  answer();
  EXPECT_EQ(chat->messages.at(2).content, "Error: look is not available now.");
}

TEST_F(ToolsManual, HasTheAnswerThatDidNotFit) {
  EXPECT_TRUE(cochat::can_be_strict(cochat::schema_of<Refund>()));
  EXPECT_EQ(cochat::write_as_json(Cents{7}), 7);
  cochat::ChatCompletion completion;
  completion.choices.emplace_back().message.content = R"({"amount": 0})";
  try {
    cochat::answer_as<Refund>(completion);
  } catch (const cochat::OutputError& error) {
    chat->messages.push_back(error.answer().to_message());
    chat->messages.push_back(cochat::Message::user(std::string("Try again: ") + error.what()));
    EXPECT_EQ(cochat::OutputError(error, cochat::ChatCompletion()).answer().text(), "");
  }
  EXPECT_EQ(chat->messages.at(0).content, completion.text());
  EXPECT_EQ(chat->messages.at(1).content, "Try again: $.amount: an amount is at least 1 cent");
}

struct Query {
  std::string customer;
};
BOOST_DESCRIBE_STRUCT(Query, (), (customer))

int count(const Query& query) { return static_cast<int>(query.customer.size()); }

TEST_F(ToolsManual, AHandlerBlocksOnAPool) {
  asio::thread_pool pool(4);
  cochat::Tool orders("orders", "Counts orders", [&](const Query& query) -> asio::awaitable<int> {
    co_return co_await cochat::run_blocking(pool.get_executor(), [&] { return count(query); });
  });
  EXPECT_EQ(run(io, orders.call(R"({"customer":"Ann"})")), "3");
}

}  // namespace tools_manual
