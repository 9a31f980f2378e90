#include <cochat/json.hpp>
#include <cochat/router.hpp>
#include <cochat/saved_chat.hpp>

#include "support/files.hpp"
#include "support/patterns.hpp"
#include "tool_fixture.hpp"
#include "values/token_estimate.hpp"

namespace cochat::test::compaction_test {

using testing::HasSubstr;
using testing::Not;

struct Step {
  int step = 0;
};
BOOST_DESCRIBE_STRUCT(Step, (), (step))

/// A model with a small context, which takes the next step from what a request shows.
class Compaction : public ToolLoop {
 protected:
  Compaction() {
    chat->messages = {Message::system("The rules."), Message::user("The task.")};
    options.max_rounds = 1000;
    options.compact_at = 100'000;
    tools = {Tool("work", "", [this](Step asked) {
      log.push_back(std::to_string(asked.step));
      const std::size_t size = asked.step == huge_step ? 1'000'000 : 300;
      return "[done " + log.back() + ']' + std::string(size, 'x') + "the end";
    })};
    DryRunConfig config;
    config.max_recorded_calls = 2000;
    config.reply = [this](const ChatRequest& request) { return reply_to(request); };
    use(config);
  }

  DryRunReply reply_to(const ChatRequest& request) {
    const std::int64_t tokens = values::estimate_input_tokens(request) * density + overhead;
    if (tokens > context) {
      ++refusals;
      return DryRunReply().fail(Error(ErrorKind::context_length, "too long"));
    }
    const std::string text = to_json(request);
    int done = 0;
    for (std::size_t at = 0; (at = text.find("[done ", at)) != text.npos;) {
      done = std::max(done, std::atoi(&text[at += 6]));  // NOLINT(cert-err34-c)
    }
    DryRunReply reply = DryRunReply().chunk(ChatChunk().set_usage(Usage(tokens, 10)));
    if (request.tools.empty()) {
      summaries.push_back(request);
      return summarise ? summarise()
                       : reply.text("Notes up to [done " + std::to_string(done) + "].");
    }
    rounds.push_back(request);
    if (tokens + room_to_answer > context)
      return reply.reasoning("Hm").finish(FinishReason::length);
    if (std::ssize(rounds) == cut_round) {
      return reply.chunk(ChatChunk().set_usage(Usage(tokens, cut_after)))
          .finish(FinishReason::length);
    }
    if (done >= steps) return reply.text("Done.");
    return reply.tool_call("work", R"({"step":)" + std::to_string(done + 1) + '}');
  }

  void expect_each_step_once() {
    EXPECT_EQ(run_to_end().text(), "Done.");
    ASSERT_EQ(std::ssize(log), steps);
    EXPECT_EQ(std::ranges::count(chat->messages, Role(Role::tool), &Message::role), steps);
    for (const DryRunCall& call : backend->calls()) {
      ASSERT_THAT(to_json(call.request),
                  testing::AllOf(HasSubstr("The task."), Not(HasSubstr("cochat"))));
    }
  }

  /// Runs the steps with no compaction, and then turns it on.
  void fill_chat() {
    const auto wanted = std::exchange(options.compact_at, std::nullopt);
    run_to_end();
    chat->messages.pop_back();
    options.compact_at = wanted;
  }

  int steps = 60;
  int huge_step = 0;
  std::int64_t context = INT32_MAX;
  std::int64_t density = 1;  // Real tokens for each estimated one.
  std::int64_t overhead = 0;
  std::int64_t room_to_answer = 0;
  int cut_round = 0;  // It meets a limit on the output that the chat does not show.
  std::int64_t cut_after = 0;
  std::function<DryRunReply()> summarise;
  int refusals = 0;
  std::vector<ChatRequest> rounds;
  std::vector<ChatRequest> summaries;
};

TEST_F(Compaction, IsOffByDefault) {
  options.compact_at.reset();
  context = 2000;
  EXPECT_EQ(error_of(io, collect(loop())).kind(), ErrorKind::context_length);
  EXPECT_EQ(summaries.size(), 0U);
}

TEST_F(Compaction, GoesByTheProvidersCountAndChangesTheViewOnlyThen) {
  density = 3;
  options.compact_at = 6000;
  context = 6400;
  expect_each_step_once();
  EXPECT_EQ(refusals, 0);
  int changes = 0;
  for (std::size_t i = 1; i < rounds.size(); ++i) {
    const std::vector<Message>& before = rounds[i - 1].messages;
    const std::vector<Message>& now = rounds[i].messages;
    if (std::ranges::mismatch(before, now).in1 == before.end()) continue;
    ++changes;
    EXPECT_EQ(now[0], Message::system("The rules."));
    EXPECT_THAT(now[1].content, testing::StartsWith("The task.\n\n<summary>"));
    EXPECT_EQ(now[2].tool_calls.at(0).id, now[3].tool_call_id);
  }
  EXPECT_EQ(changes, std::ranges::count(chat->messages, true, &Message::is_summary));
  EXPECT_THAT(changes, testing::AllOf(testing::Gt(2), testing::Lt(7)));
}

TEST_F(Compaction, LearnsTheContextFromOneRefusal) {
  context = 2000;
  steps = 200;
  expect_each_step_once();
  EXPECT_EQ(refusals, 1);
  EXPECT_LT(summaries.size(), 25U);
}

TEST_F(Compaction, TakesAnAnswerThatRunsIntoTheEndOfTheContextForARefusal) {
  context = 2000;
  room_to_answer = 150;
  expect_each_step_once();
  room_to_answer = context;  // No summary helps.
  chat->messages.pop_back();
  rounds.clear();
  EXPECT_EQ(run_to_end().reason, LoopEnd::cut_off);
  EXPECT_LE(rounds.size(), 2U);
}

TEST_F(Compaction, MakesRoomForAnAnswerThoughTheHistoryLooksSmall) {
  density = 4;
  context = 2000;
  room_to_answer = 600;
  expect_each_step_once();
  EXPECT_EQ(refusals, 0);
}

TEST_F(Compaction, CutsAHugeResultInTheViewAlone) {
  context = 3000;
  steps = 4;
  huge_step = 2;
  expect_each_step_once();
  EXPECT_GT(chat->messages.at(5).content.size(), 1'000'000U);
  EXPECT_THAT(rounds.at(2).messages.back().content,
              MatchesPattern(R"(\[done 2\]x+.\[[0-9]+ bytes were cut here.*x+the end)"));
}

TEST_F(Compaction, SummarisesARoundWhoseCallsAreTooLarge) {
  context = 3000;
  steps = 2;
  chat->messages.push_back(Message::assistant(""));
  chat->messages.back().tool_calls.emplace_back("big", "work",
                                                '"' + std::string(30'000, 'y') + '"');
  chat->messages.push_back(Message::tool("big", "[done 2]"));
  EXPECT_EQ(run_to_end().text(), "Done.");
  EXPECT_THAT(rounds.back().messages, testing::SizeIs(2));
}

TEST_F(Compaction, SummarisesALongChatInPiecesThatFitAndCanCallNothing) {
  fill_chat();
  context = 1500;
  chat->stop = {"Notes"};
  chat->max_tokens = 5;
  chat->response_format = ResponseFormat::json_object;
  chat->extra = {{"tools", boost::json::array()}, {"provider", "mine"}};
  expect_each_step_once();
  std::string all;
  for (const ChatRequest& request : summaries) {
    all += request.messages.at(0).content;
    EXPECT_EQ(request.extra, (boost::json::object{{"provider", "mine"}}));
    EXPECT_TRUE(request.stop.empty() && !request.response_format && request.max_tokens > 100);
  }
  for (int step = 1; step < 45; ++step)
    EXPECT_THAT(all, HasSubstr("[done " + std::to_string(step) + "]x"));
}

TEST_F(Compaction, LeavesTheChatAsItWasIfTheSummaryFails) {
  fill_chat();
  options.compact_at = 3000;
  const ChatRequest before = *chat;
  for (const DryRunReply& reply : {DryRunReply(), DryRunReply().refusal("No."),
                                   DryRunReply("Half").finish(FinishReason::length),
                                   DryRunReply().fail(Error(ErrorKind::quota, "broke"))}) {
    summarise = [&] { return reply; };
    EXPECT_THAT(error_of(io, collect(loop())).what(), HasSubstr("could not be summarised"));
    EXPECT_EQ(*chat, before);
  }
  summarise = [] { return DryRunReply("Half").hold(DryRunGate()); };
  Consumer(io, loop()).cancel();
  EXPECT_EQ(*chat, before);
}

TEST_F(Compaction, IsUndoneIfTheUsersMessageCanNeverFit) {
  steps = 10;
  run_to_end();
  context = 3000;
  chat->messages.push_back(Message::user(std::string(20'000, 'z')));
  const ChatRequest before = *chat;
  for (const int threshold : {100'000, 3000}) {
    options.compact_at = threshold;
    EXPECT_EQ(error_of(io, collect(loop())).kind(), ErrorKind::context_length);
    EXPECT_EQ(*chat, before);
  }
}

TEST_F(Compaction, CutsASummaryThatIsTooLong) {
  context = 3000;
  summarise = [this] {
    return DryRunReply(std::string(20'000, 'n') + "[done " + log.back() + ']');
  };
  expect_each_step_once();
}

TEST_F(Compaction, KeepsTheTaskAndOnlyTheLatestOfManyReminders) {
  context = 6000;
  steps = 200;
  options.before_round = [](int round, ChatRequest& next,
                            std::vector<Tool>&) -> asio::awaitable<void> {
    next.messages.push_back(Message::user("Note " + std::to_string(round) + std::string(300, '.')));
    co_return;
  };
  expect_each_step_once();
  EXPECT_THAT(to_json(rounds.back()),
              testing::AllOf(HasSubstr("Note 190."), Not(HasSubstr("Note 2."))));
}

TEST_F(Compaction, GivesTheSameViewToASavedChatAndToAPlainCall) {
  context = 3000;
  huge_step = steps;
  std::vector<ToolEvent> events = run(io, to_vector(loop()));
  EXPECT_EQ(std::ranges::count_if(events, &ToolEvent::summary),
            2 * std::ranges::count(chat->messages, true, &Message::is_summary));
  EXPECT_EQ(events.back().end()->spent.usage.completion_tokens,
            10 * std::ssize(rounds) + 10 * std::ssize(summaries));
  const TempDir folder;
  save_chat(folder.path("chat.json"), *chat);
  ChatRequest loaded = load_chat(folder.path("chat.json"));
  EXPECT_EQ(loaded.messages, chat->messages);
  loaded.messages.pop_back();
  answer(loaded);
  EXPECT_EQ(backend->calls().back().request.messages, rounds.back().messages);
}

TEST_F(Compaction, LetsAFinishedTaskGo) {
  context = 2000;
  run_to_end();
  chat->messages.push_back(Message::user("Another job."));
  steps = 120;
  run_to_end();
  EXPECT_THAT(rounds.back().messages.at(1).content,
              testing::StartsWith("Another job.\n\n<summary>"));
}

TEST_F(Compaction, DoesNotShrinkForGoodAfterALimitOnTheOutput) {
  steps = 100;
  cut_round = 20;
  cut_after = 1024;
  EXPECT_EQ(run_to_end().reason, LoopEnd::cut_off);
  cut_round = 30;
  cut_after = 1025;  // It looks like the end of the context.
  expect_each_step_once();
  EXPECT_EQ(std::ranges::count(chat->messages, true, &Message::is_summary), 1);
}

TEST_F(Compaction, TakesWhatTheProviderAddsToEachPromptForNoSmallerContext) {
  overhead = 15'000;
  steps = huge_step = 1;
  expect_each_step_once();
  EXPECT_GT(chat->messages.at(3).sent_bytes, 100'000U);
}

TEST_F(Compaction, KeepsASummaryWithinTheChatsTokenLimit) {
  steps = 300;
  options.compact_at = 30'000;
  chat->max_tokens = 4096;
  expect_each_step_once();
  EXPECT_EQ(summaries.at(0).max_tokens, 4096);
  EXPECT_THAT(summaries[0].messages[0].content, testing::EndsWith("at most 1024 words."));
}

TEST_F(Compaction, ShowsAFreshResultThatAReminderFollows) {
  context = 3000;
  steps = huge_step = 2;
  options.before_round = [](int, ChatRequest& next, std::vector<Tool>&) -> asio::awaitable<void> {
    next.messages.push_back(Message::user("Be brief."));
    co_return;
  };
  expect_each_step_once();
  EXPECT_THAT(rounds.back().messages.end()[-2].content, HasSubstr("bytes were cut"));
}

TEST_F(Compaction, GoesOnWhileARoutersLargerRouteIsDown) {
  context = 2000;
  DryRunConfig down;
  down.reply = [](const ChatRequest&) {
    return DryRunReply().fail(Error(ErrorKind::server, "down"));
  };
  RouterConfig config;
  config.max_retries = 0;
  config.upstreams = {{"small", client}, {"large", Client(std::make_shared<DryRunBackend>(down))}};
  config.models["m"] = {{"small"}, {"large", "", 1}};
  config.models["m"][1].context = 1'000'000;
  client = Client(std::make_shared<Router>(config));
  expect_each_step_once();
}

TEST_F(Compaction, AsksAgainIfTheHookHasMendedARefusalInMidStream) {
  script({DryRunReply().reasoning("Hm").fail(Error(ErrorKind::context_length, "full")),
          DryRunReply("Done.")});
  options.before_round = [](int round, ChatRequest& next,
                            std::vector<Tool>&) -> asio::awaitable<void> {
    if (round == 2) next.messages.back().content = "Less.";
    co_return;
  };
  EXPECT_EQ(run_to_end().text(), "Done.");
}

TEST_F(Compaction, RefusesAChangeToTheChatWhileItSummarises) {
  fill_chat();
  options.compact_at = 3000;
  async_generator<ToolEvent> events = loop();
  EXPECT_EQ(run(io, events.next()).value().summary()->text, std::nullopt);
  chat->messages.resize(2);
  EXPECT_THAT(error_of(io, to_vector(std::move(events))).what(), HasSubstr("were changed"));
}

}  // namespace cochat::test::compaction_test
