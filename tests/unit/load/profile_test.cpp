#include <boost/asio/post.hpp>
#include <cochat/json.hpp>
#include <cochat/profile.hpp>
#include <stop_token>
#include <thread>

#include "echo.hpp"
#include "stages/profile_report.hpp"
#include "support/async.hpp"
#include "support/files.hpp"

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
  options.rate = 10'000;
  EXPECT_EQ(measure().peak_concurrency, 100U);
}

TEST_F(Profile, ArrivalsAreASeededPoissonProcess) {
  options.requests = 1000;
  options.rate = 1e5;
  const auto gaps = [&] {
    std::vector<Timing::Duration> all;
    Timing::Duration last{};
    for (const ProfileRecord& record : measure().records) {
      EXPECT_GE(record.dispatch_lag, 0ns);
      all.push_back(record.due - std::exchange(last, record.due));
    }
    return all;
  };
  const std::vector<Timing::Duration> first = gaps();
  EXPECT_NEAR(Distribution(first).mean().count(), 0.01, 0.001);
  EXPECT_NEAR(Distribution(first).percentile(50).count(), 0.00693, 0.001);
  EXPECT_EQ(gaps(), first);
  options.seed = 1;
  EXPECT_NE(gaps(), first);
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
    if (prompt == "2") reply.text("slow ").delay(5ms);
  };
  options.requests = 3;
  options.max_time_per_output_token = 1ms;
  const ProfileReport report = measure();
  EXPECT_THAT(report.errors, ElementsAre(std::pair(ErrorKind::rate_limit, 1U)));
  EXPECT_DOUBLE_EQ(report.requests_per_second * report.duration.count(), 2);
  EXPECT_DOUBLE_EQ(report.goodput_per_second * report.duration.count(), 1);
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

TEST_F(Profile, WarnsWhenItsThreadWasHeldUp) {
  options.requests = 1;
  echo.before = [this](const std::string&, DryRunReply& reply) {
    asio::post(io, [] { std::this_thread::sleep_for(100ms); });
    reply.hold(gate);
    asio::post(io, [this] { gate.release(); });
  };
  EXPECT_THAT(measure().warnings, testing::Contains(HasSubstr("it read replies late")));
}

TEST_F(Profile, RefusesALoadThatMakesNoSense) {
  EXPECT_THAT(error_of(io, profile(echo.client(), {})).what(), HasSubstr("request"));
  options.rate = 0;
  EXPECT_THAT(error_of([&] { measure(); }).what(), HasSubstr("rate"));
  options.concurrency = 0;
  EXPECT_THAT(error_of([&] { measure(); }).what(), HasSubstr("concurrency"));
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
  stages::summarise(report);
  return report;
}

TEST(ProfileReport, IsWrittenInFormatOne) {
  const ProfileReport report = summarised(known_run());
  EXPECT_EQ(to_json(report.records[0]) + '\n' + to_json(report.records[1]) + '\n',
            read_file(source_path("tests/unit/formats/profile_records_v1.jsonl")));
  EXPECT_EQ(parse_json(to_json(report)),
            parse_json(read_file(source_path("tests/unit/formats/profile_report_v1.json"))));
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

TEST(ProfileReport, ThePageHasChartsAndKeepsOtherPeoplesTextAsText) {
  ProfileReport report = known_run();
  report.records[1].timing.end.error = Error(ErrorKind::server, "<script>alert(1)</script>");
  const std::string page = to_html(summarised(report), "<img src=x>");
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
