#include <cochat/json.hpp>
#include <cochat/profile.hpp>
#include <functional>
#include <set>
#include <stop_token>

#include "profile/load_rules.hpp"
#include "profile/profile_report.hpp"
#include "support/async.hpp"
#include "support/echo.hpp"
#include "support/patterns.hpp"

namespace cochat::test::profiling {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Profile : public testing::Test {
 protected:
  ProfileReport measure() { return run(io, profile(echo.client(), numbered_requests(3), options)); }
  /// No call ends until `count` have begun.
  void hold_until(std::size_t count) {
    echo.before = [this, count](const std::string&, DryRunReply& reply) {
      if (echo.asked.size() == count) gate.release();
      reply.hold(gate);
    };
  }

  asio::io_context io;
  Echo echo;
  DryRunGate gate;
  ProfileOptions options;
};

TEST_F(Profile, AClosedLoopKeepsItsConcurrency) {
  hold_until(4);
  options.concurrency = 4;
  const ProfileReport report = measure();
  EXPECT_EQ(report.peak_concurrency, 4U);
  EXPECT_EQ(report.records.size(), 100U);
  EXPECT_EQ(report.records.back().index, 99U);
  EXPECT_EQ(report.output_tokens, 100);
  EXPECT_FALSE(report.interrupted);
}

TEST_F(Profile, AnOpenLoopNeverWaitsForReplies) {
  hold_until(100);
  options.rate = 1e7;
  EXPECT_EQ(measure().peak_concurrency, 100U);
}

TEST(Arrivals, AreAPoissonProcess) {
  cochat::profiling::Arrivals arrivals(0);
  std::vector<Timing::Duration> gaps(1000);
  for (Timing::Duration& gap : gaps) gap = arrivals.next_gap(100);
  EXPECT_NEAR(Distribution(gaps).mean().count(), 10, 1);
  EXPECT_NEAR(Distribution(gaps).percentile(50).count(), 6.93, 1);
  EXPECT_NE(cochat::profiling::Arrivals(1).next_gap(100), gaps[0]);
}

TEST_F(Profile, CallsAreDueAtTheArrivalsOfTheSeed) {
  options.rate = 1e7;
  options.seed = 7;
  cochat::profiling::Arrivals arrivals(7);
  Timing::Duration due{};
  for (const ProfileRecord& record : measure().records) {
    EXPECT_GE(record.dispatch_lag, 0ns);
    EXPECT_EQ(record.due, due);
    due += arrivals.next_gap(1e7);
  }
  EXPECT_GT(due, 0ns);
}

TEST_F(Profile, SendsRequestsInTurnAndLeavesTheWarmUpOut) {
  options.warmup = 2;
  options.requests = 3;
  options.stream = false;
  int heard = 0;
  options.on_record = [&heard](const ProfileRecord&) { ++heard; };
  const ProfileReport report = measure();
  EXPECT_THAT(echo.asked, ElementsAre("1", "2", "3", "1", "2"));
  EXPECT_EQ(heard, 3);
  EXPECT_EQ(report.latency.samples().size(), 3U);
  EXPECT_TRUE(parse_json(to_json(report)).at("ttft_ms").is_null());
}

TEST_F(Profile, GoodputLeavesOutFailuresAndSlowCalls) {
  echo.before = [](const std::string& prompt, DryRunReply& reply) {
    if (prompt == "1") reply.fail(Error(ErrorKind::rate_limit, "slow down"));
  };
  options.requests = 3;

  const ProfileReport report = measure();
  EXPECT_THAT(report.errors, ElementsAre(std::pair(ErrorKind::rate_limit, 1U)));
  EXPECT_DOUBLE_EQ(report.requests_per_second * report.duration.count(), 2);
  EXPECT_DOUBLE_EQ(report.goodput_per_second * report.duration.count(), 2);
  options.max_first_token = 0ms;
  EXPECT_EQ(measure().goodput_per_second, 0);
}

TEST_F(Profile, AStoppedRunReportsWhatItMeasured) {
  std::stop_source stop;
  options.call.stop_token = stop.get_token();
  echo.before = [&](const std::string& prompt, DryRunReply& reply) {
    if (prompt != "3") return;
    reply.hold(gate);
    stop.request_stop();
  };
  const ProfileReport report = measure();
  io.run();
  EXPECT_TRUE(report.interrupted);
  EXPECT_EQ(report.records.size(), 2U);
  EXPECT_EQ(report.failed, 0U);
  EXPECT_EQ(echo.backend->cancelled_count(), 1U);
}

TEST_F(Profile, SamplesTheLagOfItsLoop) {
  options.requests = 1;
  hold_until(2);
  std::optional<ProfileReport> report;
  asio::co_spawn(io, profile(echo.client(), numbered_requests(1), options),
                 [&](const std::exception_ptr&, ProfileReport made) { report = std::move(made); });
  io.poll();
  io.run_one();  // Nothing but the tick can happen.
  io.poll();
  gate.release();
  io.run();
  EXPECT_FALSE(report.value().loop_lag.samples().empty());
}

TEST_F(Profile, RefusesALoadThatMakesNoSense) {
  EXPECT_THAT(error_of(io, profile(echo.client(), {})).what(), HasSubstr("request"));
  options.duration = 0s;
  EXPECT_THAT(error_of([&] { measure(); }).what(), HasSubstr("duration"));
  options.rate = 0;
  EXPECT_THAT(error_of([&] { measure(); }).what(), HasSubstr("rate"));
  options.concurrency = 0;
  EXPECT_THAT(error_of([&] { measure(); }).what(), HasSubstr("concurrency"));
}

TEST_F(Profile, MakesUpPromptsWhoseFirstWordsDifferInEveryCallAndRun) {
  options.prompt_tokens = 30;
  options.warmup = 5;
  measure();
  measure();
  std::set<std::string> first_words;
  for (const std::string& prompt : echo.asked) {
    EXPECT_EQ(std::ranges::count(prompt, ' '), 29);
    first_words.insert(prompt.substr(0, prompt.find(' ')));
  }
  EXPECT_EQ(first_words.size(), 210U);
}

TEST_F(Profile, ADurationReplacesTheCountAndLetsOpenCallsFinish) {
  options.requests = 0;
  options.duration = 1ms;
  options.rate = 1e-6;
  echo.before = [](const std::string&, DryRunReply& reply) { reply.delay(2ms); };
  const ProfileReport report = measure();
  EXPECT_EQ(report.latency.samples().size(), 1U);
  EXPECT_FALSE(report.interrupted);
  EXPECT_EQ(report.settings.at("duration_s"), 0.001);
  EXPECT_TRUE(report.settings.at("requests").is_null());
}

TEST_F(Profile, ATimedRunEndsWhenItIsStoppedOrNothingWorks) {
  options.duration = 1h;
  echo.before = [](const std::string&, DryRunReply& reply) {
    reply.fail(Error(ErrorKind::server, "down"));
  };
  const ProfileReport hopeless = measure();
  EXPECT_EQ(hopeless.failed, 100U);
  EXPECT_FALSE(hopeless.interrupted);

  echo.before = nullptr;
  std::stop_source stop;
  options.call.stop_token = stop.get_token();
  options.on_record = [&stop](const ProfileRecord& record) {
    if (record.index == 150) stop.request_stop();
  };
  const ProfileReport stopped = measure();
  EXPECT_EQ(stopped.records.size(), 151U);
  EXPECT_TRUE(stopped.interrupted);
}

TEST(CallBudget, LastsForTheDuration) {
  ProfileOptions options;
  options.duration = 10s;
  const Clock::time_point start;
  const cochat::profiling::CallBudget budget(options, start);
  EXPECT_TRUE(budget.allows(5000, start + 9999ms));
  EXPECT_FALSE(budget.allows(1, start + 10s));
}

/// For how many seconds a run of 30 to 600 s goes on, if 100 calls end each second.
int seconds_of_run(const std::function<bool(int)>& is_good, Timing::Duration limit = 1s) {
  ProfileOptions options;
  options.duration = 30s;
  options.max_duration = 600s;
  options.max_first_token = limit;
  Clock::time_point now;
  cochat::profiling::CallBudget budget(options, now);
  ProfileRecord record;
  int calls = 0;
  for (; budget.allows(calls, now); now += 10ms) {
    record.is_good = is_good(++calls);
    budget.count(record, now);
  }
  // The calls that are still open must not start it again.
  for (int open = 0; open < 1000; ++open) {
    record.is_good = !is_good(1);
    budget.count(record, now);
    EXPECT_FALSE(budget.allows(calls, now));
  }
  return calls / 100;
}

TEST(CallBudget, GoesOnUntilTheVerdictIsClear) {
  EXPECT_EQ(seconds_of_run([](int) { return true; }), 30);
  EXPECT_EQ(seconds_of_run([](int) { return false; }), 30);
  EXPECT_EQ(seconds_of_run([](int call) { return call % 125 != 0; }), 71);
  EXPECT_EQ(seconds_of_run([](int call) { return call % 80 != 0; }), 32);
  EXPECT_EQ(seconds_of_run([](int call) { return call % 100 != 0; }), 600);
  // Only a pass waits for a queue to build.
  EXPECT_EQ(seconds_of_run([](int) { return true; }, 5s), 100);
  EXPECT_EQ(seconds_of_run([](int) { return false; }, 5s), 30);
}

TEST_F(Profile, OutlastsItsDurationForAClearVerdict) {
  options.duration = 1ms;
  options.max_duration = 1h;
  options.max_first_token = -1ms;
  const ProfileReport report = measure();
  EXPECT_GE(report.records.size(), 9U);
  EXPECT_FALSE(report.interrupted);
  EXPECT_EQ(report.settings.at("max_duration_s"), 3600.0);
}

TEST_F(Profile, RecordsItsSettingsAndStillTellsTheCallersObserver) {
  options.requests = 2;
  options.max_first_token = 500ms;
  options.extra_settings["gpu"] = "A100 sk-0123456789abcdefghij";
  int ended = 0;
  options.call.observer.on_end = [&ended](const CallEnd&) { ++ended; };
  boost::json::object settings = measure().settings;
  EXPECT_EQ(ended, 2);
  EXPECT_THAT(std::string(settings.at("date").as_string()),
              MatchesPattern("2[0-9]{3}-..-..T..:..:..Z"));
  settings.erase("date");
  EXPECT_EQ(boost::json::value(settings),
            parse_json(R"({"server": "dry-run", "model": "dry-run", "concurrency": 1,
      "rate": null, "seed": null, "requests": 2, "duration_s": null, "max_duration_s": null,
      "warmup": 0, "slo_ttft_s": 0.5, "slo_tpot_s": null, "prompts": 3, "prompt_tokens": null,
      "max_tokens": null, "stream": true, "max_retries": 0, "gpu": "A100 [REDACTED]"})"));
}

TEST(Distribution, InterpolatesPercentilesAndCountsBins) {
  const Distribution times({40ms, 10ms, 20ms, 110ms});
  EXPECT_DOUBLE_EQ(times.mean().count(), 45);
  EXPECT_DOUBLE_EQ(times.percentile(0).count(), 10);
  EXPECT_DOUBLE_EQ(times.percentile(50).count(), 30);
  EXPECT_DOUBLE_EQ(times.percentile(90).count(), 89);
  EXPECT_DOUBLE_EQ(times.percentile(100).count(), 110);
  EXPECT_THAT(times.histogram(4), ElementsAre(2, 1, 0, 1));
  EXPECT_THAT(Distribution({5ms, 5ms}).histogram(2), ElementsAre(2, 0));
  EXPECT_EQ(Distribution().percentile(50).count(), 0);
}

/// A success and a failure, with known times.
ProfileReport known_run() {
  ProfileReport report;
  report.duration = 2s;
  report.client_cpu = 10ms;
  report.peak_concurrency = 2;
  report.records.resize(2);
  report.records[0].is_good = true;
  Timing& good = report.records[0].timing;
  good.first_chunk = 20ms;
  good.first_token = 100ms;
  good.gaps = {10ms, 12500us};
  good.latency = 130ms;
  good.chunks = 5;
  good.end.usage = Usage(12, 4);
  report.records[1].index = 1;
  report.records[1].due = 50ms;
  report.records[1].dispatch_lag = 250us;
  report.records[1].timing.latency = 3ms;
  report.records[1].timing.end.error = with_status(ErrorKind::rate_limit, 429);
  for (ProfileRecord& record : report.records) {
    record.timing.started_at += 1'790'000'000s + record.due + record.dispatch_lag;
    record.timing.ended_at = record.timing.started_at + record.timing.latency;
  }
  return report;
}

ProfileReport summarised(ProfileReport report) {
  cochat::profiling::summarise(report);
  return report;
}

TEST(ProfileReport, TheJsonHasEachCallsTimes) {
  const ProfileReport report = summarised(known_run());
  EXPECT_EQ(parse_json(to_json(report.records[0])), parse_json(R"({
    "format": 1, "index": 0, "start_ns": 1790000000000000000, "end_ns": 1790000000130000000,
    "due_ms": 0.000000, "dispatch_lag_ms": 0.000000, "first_chunk_ms": 20.000000,
    "ttft_ms": 100.000000, "tpot_ms": 10.000000, "latency_ms": 130.000000, "chunks": 5,
    "prompt_tokens": 12, "cached_tokens": null, "output_tokens": 4, "tokens_from_usage": true,
    "good": true, "error": null, "itl_ms": [10.000000, 12.500000]})"));
  EXPECT_EQ(parse_json(to_json(report.records[1])), parse_json(R"({
    "format": 1, "index": 1, "start_ns": 1790000000050250000, "end_ns": 1790000000053250000,
    "due_ms": 50.000000, "dispatch_lag_ms": 0.250000, "first_chunk_ms": null, "ttft_ms": null,
    "tpot_ms": null, "latency_ms": 3.000000, "chunks": 0, "prompt_tokens": null,
    "cached_tokens": null, "output_tokens": 0, "tokens_from_usage": false, "good": false,
    "error": {"kind": "rate_limit", "message": "status 429", "status": 429}, "itl_ms": []})"));
}

TEST(ProfileReport, TheJsonHasTheFiguresOfItsCalls) {
  EXPECT_EQ(parse_json(to_json(summarised(known_run()))), parse_json(R"({
    "format": 1, "settings": {}, "requests": 2, "failed": 1, "errors": {"rate_limit": 1},
    "interrupted": false, "peak_concurrency": 2, "duration_s": 2.000000, "chunks": 5,
    "prompt_tokens": 12, "cached_tokens": null, "output_tokens": 4, "requests_without_usage": 0,
    "output_tokens_per_s": 2.000000, "requests_per_s": 0.500000, "goodput_per_s": 0.500000,
    "slo_attainment": 0.5, "client_cpu_s": 0.010000,
    "ttft_ms": {"mean": 100.000000, "p50": 100.000000, "p90": 100.000000, "p99": 100.000000,
                "max": 100.000000},
    "first_chunk_ms": {"mean": 20.000000, "p50": 20.000000, "p90": 20.000000, "p99": 20.000000,
                       "max": 20.000000},
    "itl_ms": {"mean": 11.250000, "p50": 11.250000, "p90": 12.250000, "p99": 12.475000,
               "max": 12.500000},
    "tpot_ms": {"mean": 10.000000, "p50": 10.000000, "p90": 10.000000, "p99": 10.000000,
                "max": 10.000000},
    "latency_ms": {"mean": 130.000000, "p50": 130.000000, "p90": 130.000000, "p99": 130.000000,
                   "max": 130.000000},
    "dispatch_lag_ms": {"mean": 0.125000, "p50": 0.125000, "p90": 0.225000, "p99": 0.247500,
                        "max": 0.250000},
    "loop_lag_ms": null, "warnings": []})"));
}

TEST(ProfileReport, TheTextHasTheFiguresAndATableOfTimes) {
  EXPECT_THAT(to_text(summarised(known_run())), HasSubstr(R"(
Requests    2 in 2.00 s, 1 failed, at most 2 at once
Throughput  0.50 requests/s, 2.0 output tokens/s
Goodput     0.50 requests/s: 50.0% of calls succeeded
Prompts     12 tokens, with no count of cached ones
Client CPU  0.01 s
Errors      1 rate_limit, first: status 429

ms                           mean        p50        p90        p99        max
Time to first chunk         20.00      20.00      20.00      20.00      20.00
Time to first token        100.00     100.00     100.00     100.00     100.00
)"));
  EXPECT_THAT(to_text(ProfileReport()), HasSubstr("Requests    0 in"));
}

TEST(ProfileReport, CountsCachedTokensAndWarnsOfMany) {
  ProfileReport report = known_run();
  Usage& usage = report.records[0].timing.end.usage.emplace(12, 4);
  usage.cached_tokens = 3;
  EXPECT_EQ(summarised(report).cached_tokens, 3);
  EXPECT_THAT(summarised(report).warnings, ElementsAre());
  usage.cached_tokens = 9;
  EXPECT_THAT(summarised(report).warnings, ElementsAre(HasSubstr("75.0% of the prompt tokens")));
  EXPECT_EQ(parse_json(to_json(report.records[0])).at("cached_tokens"), 9);
  EXPECT_THAT(to_html(summarised(report), ""), HasSubstr("<b>12</b>prompt tokens, 9 cached"));
}

TEST(ProfileReport, WarnsOfLongPromptsThatMayBeCachedOrAreOfAnotherLength) {
  const auto warnings = [](const Usage& usage, bool has_repeated, std::size_t made_up) {
    ProfileReport report = known_run();
    report.records[0].timing.end.usage = usage;
    report = summarised(report);
    ProfileOptions options;
    options.prompt_tokens = made_up;
    cochat::profiling::add_load_warnings(report, options, has_repeated);
    return report.warnings;
  };
  Usage usage(1000, 4);
  EXPECT_THAT(warnings(usage, true, 0), ElementsAre(HasSubstr("prompts were repeated")));
  EXPECT_THAT(warnings(Usage(12, 4), true, 0), ElementsAre());
  EXPECT_THAT(warnings(usage, false, 950), ElementsAre());
  EXPECT_THAT(warnings(usage, false, 200), ElementsAre(HasSubstr("counted 1000 tokens")));
  usage.cached_tokens = 0;
  EXPECT_THAT(warnings(usage, true, 0), ElementsAre());
}

/// Calls that come 20 a second and take 1 s, and each `queued` more than the one before.
ProfileReport steady_run(int calls, Timing::Duration queued) {
  ProfileReport report;
  report.records.resize(calls, known_run().records[0]);
  for (int i = 0; i < calls; ++i) {
    ProfileRecord& record = report.records[i];
    record.index = i;
    record.due = 50ms * i;
    record.timing.latency = 1s + queued * i;
    record.is_good = record.timing.latency < 2s;
    report.duration = record.due + record.timing.latency;
  }
  report = summarised(report);
  ProfileOptions options;
  options.rate = 20;
  cochat::profiling::add_load_warnings(report, options, false);
  return report;
}

TEST(ProfileReport, TellsAShortRunFromASaturatedServer) {
  const ProfileReport brief = steady_run(21, 0ms);
  EXPECT_DOUBLE_EQ(brief.goodput_per_second, 10.5);
  EXPECT_EQ(brief.slo_attainment, 1);
  EXPECT_TRUE(brief.meets_limits());
  EXPECT_THAT(brief.warnings, ElementsAre(HasSubstr("the run was short")));
  EXPECT_THAT(to_html(brief, ""), HasSubstr("<b>100.0%</b>within limits"));
  EXPECT_THAT(steady_run(400, 0ms).warnings, ElementsAre());

  const ProfileReport saturated = steady_run(400, 50ms);
  EXPECT_EQ(saturated.slo_attainment, 0.05);
  EXPECT_THAT(saturated.warnings, ElementsAre());
}

TEST(ProfileReport, MeetsItsLimitsFromNinetyNinePercent) {
  EXPECT_TRUE(steady_run(100, 10150us).meets_limits());
  EXPECT_FALSE(steady_run(99, 10250us).meets_limits());
  EXPECT_EQ(cochat::profiling::percent_text(98.0 / 99), "98.9%");
  EXPECT_FALSE(ProfileReport().meets_limits());
}

TEST(ProfileReport, WarnsOfABusyClientAndOfMissingUsage) {
  ProfileReport report = known_run();
  report.client_cpu = 1900ms;
  report.records[0].dispatch_lag = report.records[1].dispatch_lag = 40ms;
  report.records[0].timing.end.usage.reset();
  ErrorDetails details;
  details.cause = asio::error::no_descriptors;
  report.records[1].timing.end.error = Error(ErrorKind::connection, "no socket", details);
  report = summarised(report);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("95% of a core"), HasSubstr("40.0 ms"),
                                           HasSubstr("file descriptor"), HasSubstr("no usage")));
  EXPECT_EQ(report.output_tokens, 3);
}

TEST(ProfileReport, WarnsWhenItsThreadWasHeldUp) {
  const Clock::time_point start;
  cochat::profiling::LoopLag lag(start);
  for (const auto now : {3ms, 11ms, 121ms}) lag.wake(start + now);
  EXPECT_EQ(lag.next_tick(), start + 131ms);
  ProfileReport report = known_run();
  report.loop_lag = lag.take();
  EXPECT_THAT(report.loop_lag.samples(), ElementsAre(1ms, 100ms));
  EXPECT_THAT(summarised(report).warnings, ElementsAre(HasSubstr("it read replies late")));
}

TEST(ProfileReport, WarnsOfOneLongStallIfCallsMissedTheLimits) {
  std::vector<Timing::Duration> lags(500);
  lags[0] = 2s;
  ProfileReport report = known_run();
  report.loop_lag = Distribution(lags);
  EXPECT_THAT(summarised(report).warnings, ElementsAre());
  report.records[0].is_good = false;
  EXPECT_THAT(summarised(report).warnings, ElementsAre(HasSubstr("stalled for 2000 ms")));
}

TEST(Goodput, CountsASuccessWithinBothLimits) {
  const auto is_good = [](std::size_t call, Timing::Duration first, Timing::Duration each) {
    ProfileOptions options;
    options.max_first_token = first;
    options.max_time_per_output_token = each;
    return cochat::profiling::is_good(known_run().records[call].timing, options);
  };
  const Timing::Duration each = known_run().records[0].timing.time_per_output_token().value();
  EXPECT_TRUE(is_good(0, 100ms, each));
  EXPECT_FALSE(is_good(0, 99ms, each));
  EXPECT_FALSE(is_good(0, 100ms, each - 1ns));
  EXPECT_FALSE(is_good(1, 1h, 1h));
}

TEST(ProfileReport, ThePageHasChartsAndKeepsOtherPeoplesTextAsText) {
  ProfileReport report = known_run();
  report.records[1].timing.end.error = Error(ErrorKind::server, "<script>alert(1)</script>");
  report.settings["model"] = "<img src=y>";
  const std::string page = to_html(summarised(report), "<img src=x>");
  EXPECT_THAT(page, HasSubstr("<dt>model</dt><dd>&#60;img"));
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;"));
  EXPECT_THAT(page, HasSubstr("<td>Time to first token</td><td>100.00</td>"));
  EXPECT_THAT(page, HasSubstr("<title>call 1: 3.0 ms, server</title>"));
  // The timeline is 920 wide for 2 s, and the first call's tokens flow from 100 to 130 ms.
  EXPECT_THAT(page, HasSubstr(R"(class="flow" x="46.00" y="0.00" width="13.80")"));
  EXPECT_THAT(page, HasSubstr(R"(class="fail" x="23.1)"));
  for (const char* unwanted : {"<script", "<img", "http:", "https:", "nan"}) {
    EXPECT_THAT(page, Not(HasSubstr(unwanted)));
  }
  EXPECT_THAT(to_html(ProfileReport(), "empty"), HasSubstr("<h1>empty</h1>"));
}

}  // namespace cochat::test::profiling
