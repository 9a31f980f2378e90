#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <map>
#include <random>
#include <stop_token>

#include "strict_model.hpp"
#include "support/calls.hpp"
#include "support/files.hpp"
#include "support/scripted.hpp"

namespace cochat::test::long_run_test {

struct Step {
  int step = 0;
};
BOOST_DESCRIBE_STRUCT(Step, (), (step))

/// An agent that is stopped, saved and loaded at random, against a server that breaks its streams.
class LongRun : public testing::TestWithParam<Api> {
 protected:
  static constexpr int steps = 1000;

  bool one_in(unsigned count) { return random_() % count == 0; }

  Tool tool_with_effects() {
    return Tool("work", "",
                [this](Step asked, ToolContext call) -> asio::awaitable<std::string> {
                  ++runs[call.id];
                  ++runs_of_step[asked.step];
                  is_working_ = true;
                  co_await run_blocking(pool_.get_executor(), [&] { call.report("working"); });
                  is_working_ = false;
                  const std::size_t size = asked.step % 211 == 0 ? 200'000 : 100;
                  co_return results[call.id] =
                      "[done " + std::to_string(asked.step) + ']' + std::string(size, 'x');
                })
        .set_exclusive();
  }

  Tool tool_that_looks() {
    return {"look", "", [this](ToolContext call) -> asio::awaitable<std::string> {
              ++runs[call.id];
              co_await run_blocking(pool_.get_executor(), [&] { call.report("looking"); });
              co_return results[call.id] = "Nothing new for " + call.id;
            }};
  }

  ToolLoopOptions random_options() {
    ToolLoopOptions options;
    options.max_rounds = one_in(4) ? 3 : 5000;
    options.compact_at = one_in(3) ? 2500 : 100'000;
    options.retry_after_text = one_in(3);
    options.approve = [this](const ToolCall&) -> asio::awaitable<Approval> {
      co_return one_in(100) ? Approval::postpone() : Approval::allow();
    };
    const std::lock_guard lock(mutex_);
    options.call.stop_token = (stop_ = std::stop_source()).get_token();
    return options;
  }

  void interrupt() {
    const std::lock_guard lock(mutex_);
    stop_.request_stop();
  }

  /// Runs one loop until anything stops it. Returns whether it gave the answer.
  asio::awaitable<bool> run_a_while(Client client) {
    auto events = run_tools(client, chat, tools_, random_options());
    bool has_answer = false;
    bool has_crashed = false;
    try {
      COCHAT_FOR_CO_AWAIT(const ToolEvent& event, events) {
        has_answer = event.end() != nullptr && event.end()->reason == LoopEnd::answered;
        if (!one_in(400)) continue;
        // What the loop does after this save is lost, as if the process had died.
        has_crashed = !is_working_ && one_in(2);
        if (has_crashed) save();
        break;
      }
    } catch (const Error& error) {
      ++endings[error.kind()];
    }
    events.cancel();
    co_await events.ready();
    if (has_crashed) {
      for (const Message& message : load_chat(path_).messages) {
        if (message.content.ends_with("may have taken effect."))
          results.erase(message.tool_call_id);
      }
    } else if (one_in(4)) {
      save();
    } else {
      co_return has_answer;
    }
    chat = std::make_shared<ChatRequest>(load_chat(path_));
    ++loads;
    co_return has_answer;
  }

  std::shared_ptr<ChatRequest> chat =
      std::make_shared<ChatRequest>(std::vector{Message::system(std::string(StrictModel::rules)),
                                                Message::user(std::string(StrictModel::task))});
  std::map<std::string, int> runs;
  std::map<int, int> runs_of_step;
  std::map<std::string, std::string> results;
  std::map<ErrorKind, int> endings;
  int loads = 0;
  asio::io_context io;
  unsigned seed = 25 + testing::UnitTest::GetInstance()->random_seed() * GTEST_FLAG_GET(shuffle);

 private:
  void save() const {
    std::filesystem::remove(path_);
    save_chat(path_, *chat);
  }

  std::mt19937 random_{seed};
  TempDir folder_;
  std::string path_ = folder_.path("chat.json");
  asio::thread_pool pool_{2};
  std::vector<Tool> tools_{tool_with_effects(), tool_that_looks()};
  bool is_working_ = false;
  std::mutex mutex_;
  std::stop_source stop_;
};

// --gtest_shuffle --gtest_random_seed=N gives it another seed.
TEST_P(LongRun, LosesAndRepeatsNoCallInAThousandRounds) {
  const StrictModel model(GetParam(), seed, steps, [this] { interrupt(); });
  const Client client(io.get_executor(), model.config());
  for (int loops = 0; !run(io, run_a_while(client)); ++loops) {
    ASSERT_THAT(model.tally().faults, testing::IsEmpty());
    ASSERT_LT(loops, steps) << testing::PrintToString(endings);
  }

  const StrictModel::Tally tally = model.tally();
  EXPECT_THAT(tally.faults, testing::IsEmpty());
  EXPECT_EQ(chat->messages.back().content, "Finished.");
  EXPECT_EQ(std::ssize(runs_of_step), steps);
  for (const auto& [step, count] : runs_of_step) EXPECT_EQ(count, 1) << step;
  for (const auto& [id, count] : runs) EXPECT_EQ(count, 1) << id;
  for (const Message& message : chat->messages) {
    EXPECT_FALSE(message.is_partial);
    if (message.role != Role::tool) continue;
    if (const auto result = results.extract(message.tool_call_id)) {
      EXPECT_EQ(message.content, result.mapped());
    } else {
      EXPECT_THAT(message.content,
                  HasSubstr(runs.contains(message.tool_call_id) ? "may have" : "Error"));
    }
  }
  EXPECT_THAT(results, testing::IsEmpty());

  using enum ErrorKind;
  for (const ErrorKind kind : {truncated, cancelled, limit}) EXPECT_GT(endings[kind], 0) << kind;
  EXPECT_EQ(endings.size(), 3U) << testing::PrintToString(endings);
  for (const int count : {tally.breaks, tally.overflows, tally.summaries, loads})
    EXPECT_GT(count, 10);
  EXPECT_EQ(tally.thoughts > steps, GetParam() != Api::chat_completions);
}

INSTANTIATE_TEST_SUITE_P(Dialects, LongRun,
                         testing::Values(Api::chat_completions, Api::responses, Api::messages,
                                         Api::gemini),
                         [](const auto& each) { return std::string(to_string(each.param)); });

asio::awaitable<std::size_t> read_at_each_event(Client client, std::vector<Tool> tools) {
  const auto chat = std::make_shared<ChatRequest>(asking("Go"));
  std::size_t bytes = 0;
  COCHAT_FOR_CO_AWAIT(const ToolEvent& event, run_tools(client, chat, tools)) {
    bytes = event.end() != nullptr ? event.end()->text().size() : bytes + to_json(*chat).size();
  }
  co_return bytes;
}

TEST(SharedByThreads, LoopsWithSubAgentsABudgetAndARecordingNeedNoStrand) {
  DryRunConfig config;
  config.reply = [](const ChatRequest& request) {
    if (request.tools.empty() || request.messages.size() > 1) return DryRunReply("Done.");
    return DryRunReply().tool_call("ask", "{}").tool_call("ask", "{}").tool_call("ask", "{}");
  };
  asio::thread_pool threads(4);
  const TempDir folder;
  const Client live =
      with_recording(Client(std::make_shared<DryRunBackend>(config)), folder.path("calls"));
  const auto spent_by = [&](const Client& inner) {
    const Budget budget = Budget::tokens(10'000'000);
    const Client client = with_budget(inner, budget);
    const std::vector<Tool> none;
    const std::vector tools{Tool("ask", "", [&](ToolContext call) -> asio::awaitable<void> {
      const auto chat = std::make_shared<ChatRequest>(asking("Why?"));
      co_await run_sub_agent(call, client, chat, none);
    })};
    std::vector<std::future<std::size_t>> loops(20);
    for (auto& loop : loops)
      loop = asio::co_spawn(threads, read_at_each_event(client, tools), asio::use_future);
    for (auto& loop : loops) EXPECT_EQ(loop.get(), 5U);
    return budget.spent();
  };
  const Spending spent = spent_by(live);
  EXPECT_EQ(spent_by(replay(folder.path("calls"))), spent);
  threads.join();
}

}  // namespace cochat::test::long_run_test
