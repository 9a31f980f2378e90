#include <boost/asio/steady_timer.hpp>
#include <cochat/batch.hpp>
#include <cochat/rate_limit.hpp>
#include <span>
#include <stop_token>

#include "support/async.hpp"
#include "support/echo.hpp"
#include "support/json_lines.hpp"

namespace cochat::test::batching {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Batch : public testing::Test {
 protected:
  Batch() { options.outage.probe_interval = 1ms; }

  async_generator<BatchResult> start(int count) {
    return batch(echo.client(), numbered_requests(count), options);
  }
  /// The text of each result, or the kind of its error, and then what the batch threw.
  std::vector<std::string> drain(async_generator<BatchResult> results) {
    std::vector<std::string> seen;
    try {
      while (const std::optional<BatchResult> result = next(results)) {
        seen.emplace_back(result->error() != nullptr ? to_string(result->error()->kind())
                                                     : result->completion().text());
      }
    } catch (const Error& error) {
      seen.push_back("threw " + std::string(to_string(error.kind())));
    }
    return seen;
  }
  std::optional<BatchResult> next(async_generator<BatchResult>& results) {
    return run<std::optional<BatchResult>>(io, results.next());
  }
  /// Pulls, and runs the batch until it has to wait.
  void stall(async_generator<BatchResult>& results) {
    asio::co_spawn(io, results.ready(), [](const std::exception_ptr&) {});
    io.restart();
    io.poll();
  }
  void hold(std::string held) {
    echo.before = [this, held](const std::string& prompt, DryRunReply& reply) {
      if (held == "all" || prompt == held) reply.hold(gate);
    };
  }
  void release() {
    gate.release();
    io.poll();
  }

  asio::io_context io;
  Echo echo;
  DryRunGate gate;
  BatchOptions options;
};

TEST_F(Batch, GivesResultsInInputOrderThoughTheFirstIsSlowest) {
  hold("1");
  async_generator<BatchResult> results = start(30);
  stall(results);
  EXPECT_EQ(echo.asked.size(), 30U);
  release();
  EXPECT_EQ(drain(std::move(results)), numerals(30));
}

TEST_F(Batch, CanGiveResultsAsTheyFinish) {
  hold("1");
  options.order = BatchOrder::as_finished;
  async_generator<BatchResult> results = start(2);
  EXPECT_EQ(next(results)->index(), 1U);
  gate.release();
  EXPECT_THAT(drain(std::move(results)), ElementsAre("1"));
}

TEST_F(Batch, KeepsEightCallsInFlightAndCancelsThemWhenDestroyed) {
  hold("all");
  {
    async_generator<BatchResult> results = start(30);
    EXPECT_EQ(echo.asked.size(), 0U);
    stall(results);
    EXPECT_EQ(echo.asked.size(), 8U);
  }
  io.run();
  EXPECT_EQ(echo.backend->cancelled_count(), 8U);
  EXPECT_EQ(echo.asked.size(), 8U);
}

TEST_F(Batch, BoundsTheResultsThatWaitBehindASlowCall) {
  hold("1");
  options.concurrency = 2;
  options.max_waiting = 3;
  async_generator<BatchResult> results = start(30);
  stall(results);
  EXPECT_EQ(echo.asked.size(), 5U);
  release();
  EXPECT_EQ(drain(std::move(results)), numerals(30));
}

TEST_F(Batch, AStopTokenCancelsIt) {
  hold("all");
  std::stop_source stop;
  options.call.stop_token = stop.get_token();
  async_generator<BatchResult> results = start(30);
  stall(results);
  stop.request_stop();
  io.run();
  EXPECT_THAT(drain(std::move(results)), ElementsAre("threw cancelled"));
  EXPECT_EQ(echo.backend->cancelled_count(), 8U);
}

TEST_F(Batch, AStopTokenLosesNoAnswerThatWaitedBehindASlowCall) {
  hold("2");
  std::stop_source stop;
  options.call.stop_token = stop.get_token();
  async_generator<BatchResult> results = start(4);
  EXPECT_EQ(run(io, results.next()).value().index(), 0U);
  stall(results);
  stop.request_stop();
  EXPECT_THAT(drain(std::move(results)), ElementsAre("3", "4", "threw cancelled"));
}

TEST_F(Batch, AFailureIsItsOwnErrorAndNeverAnEmptyAnswer) {
  echo.before = [](const std::string& prompt, DryRunReply& reply) {
    if (prompt == "2") reply.fail(Error(ErrorKind::context_length, "too long"));
    if (prompt == "3") reply.text("half").fail(Error(ErrorKind::truncated, "cut"));
  };
  EXPECT_THAT(drain(start(4)), ElementsAre("1", "context_length", "truncated", "4"));
  EXPECT_EQ(echo.asked.size(), 4U);
  const BatchResult failed(0, Error(ErrorKind::server, "down"));
  EXPECT_STREQ(error_of([&] { failed.completion(); }).what(), "down");
}

TEST_F(Batch, AuthenticationAndQuotaErrorsStopIt) {
  options.concurrency = 1;
  for (const ErrorKind kind : {ErrorKind::authentication, ErrorKind::quota}) {
    echo.before = [kind](const std::string& prompt, DryRunReply& reply) {
      if (prompt == "2") reply.fail(Error(kind, "no"));
    };
    const std::string name(to_string(kind));
    EXPECT_THAT(drain(start(30)), ElementsAre("1", name, "threw " + name));
  }
  EXPECT_EQ(echo.asked.size(), 4U);
}

TEST_F(Batch, LosesNothingToAServerThatRestarts) {
  std::vector<std::string> events;
  options.outage.on_pause = [&](const Error& error) { events.emplace_back(error.what()); };
  options.outage.on_resume = [&] { events.emplace_back("resumed"); };
  echo.before = [this](const std::string&, DryRunReply& reply) {
    if (echo.asked.size() > 16 && echo.asked.size() <= 40) {
      reply.fail(Error(ErrorKind::connection, "refused"));
    }
  };
  EXPECT_EQ(drain(start(60)), numerals(60));
  EXPECT_THAT(events, ElementsAre("refused", "resumed"));
}

async_generator<ChatRequest> one_then_failure() {
  co_yield numbered_requests(1).front();
  throw Error(ErrorKind::invalid_request, "the source broke");
}

TEST_F(Batch, GivesWhatItStartedBeforeTheSourcesException) {
  EXPECT_THAT(drain(batch(echo.client(), one_then_failure())),
              ElementsAre("1", "threw invalid_request"));
}

async_generator<ChatRequest> one_then_silence() {
  co_yield numbered_requests(1).front();
  asio::steady_timer timer(co_await asio::this_coro::executor, 24h);
  co_await timer.async_wait(asio::deferred);
}

TEST_F(Batch, ASlowSourceHoldsNoResultBack) {
  echo.before = [](const std::string&, DryRunReply& reply) {
    reply.fail(with_status(ErrorKind::server, 500));
  };
  async_generator<BatchResult> results = batch(echo.client(), one_then_silence());
  EXPECT_EQ(next(results)->error()->status(), 500);
}

TEST_F(Batch, TakesAViewAndAnEmptyRange) {
  const std::vector<ChatRequest> requests = numbered_requests(3);
  EXPECT_EQ(drain(batch(echo.client(), std::span(requests))), numerals(3));
  EXPECT_THAT(drain(start(0)), ElementsAre());
}

TEST_F(Batch, WaitsForTheRateLimiter) {
  RateLimitConfig limit;
  limit.requests_per_minute = 0.01;
  async_generator<BatchResult> results =
      batch(with_rate_limit(echo.client(), limit), numbered_requests(5));
  EXPECT_EQ(next(results)->completion().text(), "1");
  stall(results);
  EXPECT_EQ(echo.asked.size(), 1U);
  results.cancel();
  io.run();
}

TEST_F(Batch, RefusesAConcurrencyOfZero) {
  options.concurrency = 0;
  EXPECT_EQ(error_of([&] { drain(start(1)); }).kind(), ErrorKind::invalid_request);
}

}  // namespace cochat::test::batching
