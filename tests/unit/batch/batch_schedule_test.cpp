#include "batch/batch_schedule.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "support/echo.hpp"

namespace cochat::test::scheduling {

using namespace std::chrono_literals;
using batching::BatchJob;
using batching::BatchSchedule;
using Time = std::chrono::milliseconds;

/// How long a call takes, and how it fails if it does.
struct Reply {
  Time takes = 100ms;
  std::optional<Error> error = std::nullopt;
};

/// Runs a whole batch on a simulated clock.
struct Simulation {
  void run(std::size_t count, const std::function<Reply(std::size_t index, Time now)>& server) {
    BatchSchedule schedule(options);
    std::multimap<Time, std::pair<BatchJob, Reply>> running;
    std::size_t added = 0;
    while (!schedule.is_done()) {
      const Clock::time_point clock(now);
      if (schedule.wants_request()) {
        added++ < count ? schedule.add(ChatRequest()) : schedule.end_input();
      } else if (std::optional<BatchJob> job = schedule.next_job(clock)) {
        const Reply reply = server(job->index, now);
        running.emplace(now + reply.takes, std::pair(std::move(*job), reply));
        ++calls;
        ASSERT_LE(running.size(), options.concurrency);
      } else if (const std::optional<BatchResult> result = schedule.take()) {
        given.push_back(result->index());
        if (result->error() != nullptr) failed.push_back(result->index());
      } else if (!running.empty() &&
                 Clock::time_point(running.begin()->first) <= schedule.next_probe()) {
        auto node = running.extract(running.begin());
        auto& [done, reply] = node.mapped();
        now = node.key();
        const BatchResult outcome = reply.error ? BatchResult(done.index, *reply.error)
                                                : BatchResult(done.index, ChatCompletion());
        schedule.finish(std::move(done), outcome, Clock::time_point(now));
      } else {
        ASSERT_NE(schedule.next_probe(), Clock::time_point::max()) << "it would hang";
        ASSERT_GT(schedule.next_probe(), clock) << "it would spin";
        now = std::chrono::duration_cast<Time>(schedule.next_probe().time_since_epoch());
      }
    }
    if (schedule.stop_reason()) stop = Error::from(schedule.stop_reason());
  }

  BatchOptions options;
  Time now{};
  std::size_t calls = 0;
  std::vector<std::size_t> given;
  std::vector<std::size_t> failed;
  std::optional<Error> stop;
};

Error refused() { return {ErrorKind::connection, "refused"}; }

TEST(BatchSchedule, AMinuteOfOutageCostsOneProbeASecondAndNoResult) {
  for (const Error& error : {refused(), with_status(ErrorKind::server, 500)}) {
    for (const std::size_t concurrency : {1, 8}) {
      Simulation batch;
      batch.options.concurrency = concurrency;
      batch.run(500, [&](std::size_t, Time now) {
        return now > 1s && now < 61s ? Reply{1ms, error} : Reply();
      });
      EXPECT_THAT(batch.failed, testing::IsEmpty());
      EXPECT_EQ(batch.given.size(), 500U);
      EXPECT_LE(batch.calls, 500U + 60 + 12);
    }
  }
}

TEST(BatchSchedule, CallsThatAClosingServerStillFinishesDoNotEndThePause) {
  Simulation batch;
  batch.run(100, [](std::size_t index, Time now) {
    if (index < 7) return Reply{2s * (index + 1)};
    return now < 30s ? Reply{1500ms, refused()} : Reply();
  });
  EXPECT_THAT(batch.failed, testing::IsEmpty());
}

TEST(BatchSchedule, StopsWithoutDrainingTheQueueIfTheOutageLasts) {
  Simulation batch;
  batch.options.outage.max_pause = 5s;
  batch.run(1000, [](std::size_t, Time) { return Reply{1ms, refused()}; });
  EXPECT_STREQ(batch.stop->what(), "the server still fails after 5 s: refused");
  EXPECT_LE(batch.calls, 8U + 2 + 5);
  EXPECT_EQ(batch.failed.size(), batch.calls);
}

TEST(BatchSchedule, RequestsThatAlwaysFailAreNoOutage) {
  Simulation batch;
  batch.run(100, [](std::size_t index, Time) {
    return index % 10 == 0 ? Reply{2s, with_status(ErrorKind::server, 500)} : Reply();
  });
  EXPECT_THAT(batch.failed, testing::ElementsAre(0, 10, 20, 30, 40, 50, 60, 70, 80, 90));
  EXPECT_FALSE(batch.stop);
  EXPECT_LT(batch.now, 30s);
}

TEST(BatchSchedule, PausingCanBeTurnedOff) {
  Simulation batch;
  batch.options.outage.failures_to_pause = 0;
  batch.run(100, [](std::size_t, Time) { return Reply{1ms, refused()}; });
  EXPECT_EQ(batch.failed.size(), 100U);
  EXPECT_EQ(batch.calls, 100U);
  EXPECT_FALSE(batch.stop);
}

TEST(BatchSchedule, GivesEachStartedRequestOneResultWhateverHappens) {
  const std::vector<Error> errors{refused(), with_status(ErrorKind::server, 500),
                                  with_status(ErrorKind::server, 503),
                                  with_status(ErrorKind::invalid_request, 400)};
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Simulation batch;
    batch.options.concurrency = 1 + random() % 6;
    batch.options.max_waiting = random() % 6;
    batch.options.order = seed % 2 == 0 ? BatchOrder::input : BatchOrder::as_finished;
    batch.options.outage.failures_to_pause = static_cast<int>(random() % 4);
    batch.options.outage.max_pause = 1s * (random() % 20);
    const auto failing_percent = random() % 100;
    batch.run(40, [&](std::size_t, Time) {
      Reply reply{1ms * (random() % 3000)};
      if (random() % 100 < failing_percent) reply.error = errors[random() % errors.size()];
      if (random() % 500 == 0) reply.error = Error(ErrorKind::quota, "no credit");
      return reply;
    });
    std::vector<std::size_t> expected(batch.stop ? batch.given.size() : 40);
    std::iota(expected.begin(), expected.end(), 0);
    if (seed % 2 == 1) std::sort(batch.given.begin(), batch.given.end());
    ASSERT_EQ(batch.given, expected);
  }
}

}  // namespace cochat::test::scheduling
