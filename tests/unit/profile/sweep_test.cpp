#include <algorithm>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <cmath>
#include <cochat/json.hpp>
#include <cochat/profile_sweep.hpp>
#include <functional>
#include <set>
#include <stop_token>

#include "profile/load_rules.hpp"
#include "profile/profile_charts.hpp"
#include "profile/profile_report.hpp"
#include "profile/sweep_plan.hpp"
#include "support/async.hpp"
#include "support/echo.hpp"
#include "support/patterns.hpp"

namespace cochat::test::sweeping {

using namespace std::chrono_literals;
using cochat::profiling::SweepSearch;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Runs `search` to its end, and gives the loads that it tried.
std::vector<double> loads_tried(SweepSearch& search, const std::function<bool(double)>& meets) {
  std::vector<double> loads;
  while (const std::optional<double> load = search.next()) {
    if (loads.size() == 100) throw std::logic_error("the search does not end");
    loads.push_back(*load);
    search.record(*load, meets(*load));
  }
  return loads;
}

std::function<bool(double)> up_to(double capacity) {
  return [capacity](double load) { return load <= capacity; };
}

TEST(SweepSearch, DoublesThenBisectsThenTriesTheLowestMissAgain) {
  SweepSearch search(1, 1024, true);
  EXPECT_THAT(loads_tried(search, up_to(10)), ElementsAre(1, 2, 4, 8, 16, 12, 10, 11, 11));
  EXPECT_EQ(search.best(), 10);
  EXPECT_EQ(search.bound(), 11);
}

TEST(SweepSearch, ComesWithinFivePercentOfAnyCapacityFromAboveOrBelow) {
  for (const bool is_whole : {true, false}) {
    for (const double start : {1, 7, 16}) {
      for (int capacity = 1; capacity < 1024; ++capacity) {
        SweepSearch search(start, 1024, is_whole);
        ASSERT_LE(loads_tried(search, up_to(capacity)).size(), 17U);
        ASSERT_THAT(search.best().value_or(0),
                    testing::AllOf(testing::Ge(capacity / 1.05), testing::Le(capacity)));
      }
    }
  }
}

TEST(SweepSearch, OutlastsAStallInAnyOneStep) {
  for (int stalled = 0; stalled < 9; ++stalled) {
    SweepSearch search(1, 1024, true);
    int step = 0;
    loads_tried(search, [&](double load) { return step++ != stalled && load <= 10; });
    EXPECT_EQ(search.best(), 10) << stalled;
  }
}

TEST(SweepSearch, GivesOnlyThreeLoadsASecondTry) {
  SweepSearch search(1, 1024, true);
  std::set<double> seen;
  const auto is_warm = [&seen](double load) { return !seen.insert(load).second; };
  EXPECT_THAT(loads_tried(search, is_warm), ElementsAre(1, 1, 2, 2, 4, 3, 3));
}

TEST(SweepSearch, KeepsBetweenItsLowestAndHighestLoad) {
  SweepSearch boundless(3, 20.5, true);
  EXPECT_THAT(loads_tried(boundless, up_to(1e9)), ElementsAre(3, 6, 12, 20));
  EXPECT_EQ(boundless.bound(), std::nullopt);
  SweepSearch by_concurrency(5, 1024, true);
  EXPECT_THAT(loads_tried(by_concurrency, up_to(0)), ElementsAre(5, 2, 1, 1));
  EXPECT_EQ(by_concurrency.best(), std::nullopt);
  SweepSearch by_rate(1, 1024, false);
  EXPECT_THAT(loads_tried(by_rate, up_to(0)), ElementsAre(1, 0.5, 0.25, 0.125, 0.0625, 0.0625));
}

TEST(SweepSearch, FindsTheRateThatQueueingTheoryGives) {
  // With one slot and exponential service at 50 a second, a call takes over a second with the
  // chance exp(rate - 50). That is 1% at a rate of 45.4.
  const auto queue_meets = [](double rate) {
    cochat::profiling::Arrivals arrivals(0), services(1);
    Timing::Duration backlog{};
    int late = 0;
    for (int call = 0; call < 50'000; ++call) {
      backlog = std::max(backlog - arrivals.next_gap(rate), 0ns) + services.next_gap(50);
      if (backlog > 1s) ++late;
    }
    return late <= 500;
  };
  SweepSearch search(1, 1024, false);
  loads_tried(search, queue_meets);
  EXPECT_NEAR(search.best().value_or(0), 45.4, 45.4 * 0.07);
}

TEST(SweepSearch, RestsOnNoVerdictThatIsNotSure) {
  SweepSearch search(1, 1024, true);
  std::vector<double> loads;
  while (const std::optional<double> load = search.next()) {
    const bool is_glance = search.is_climbing_to(*load);
    search.record(*load, *load <= (is_glance ? 4 : 3), !is_glance);
    loads.push_back(*load);
  }
  EXPECT_THAT(loads, ElementsAre(1, 2, 4, 8, 8, 6, 5, 4, 3, 4));
  EXPECT_EQ(search.best(), 3);
}

TEST(SweepPlan, ChoosesALengthOnlyIfNoneIsGiven) {
  const auto after_a_miss = [](const SweepOptions& options) {
    cochat::profiling::SweepPlan plan(options);
    EXPECT_EQ(plan.next()->max_duration, std::nullopt);
    ProfileReport missed;
    missed.load = 1;
    plan.record(missed);
    const ProfileOptions step = *plan.next();
    return std::tuple(step.requests, step.duration, step.max_duration);
  };
  SweepOptions options;
  EXPECT_EQ(after_a_miss(options), std::tuple(100U, std::nullopt, std::nullopt));
  options.profile.rate = 1;
  EXPECT_EQ(after_a_miss(options), std::tuple(0U, 30s, 10min));
  options.profile.requests = 7;
  EXPECT_EQ(after_a_miss(options), std::tuple(7U, std::nullopt, std::nullopt));
  options.profile.duration = 5s;
  EXPECT_EQ(after_a_miss(options), std::tuple(7U, 5s, std::nullopt));
}

/// A sweep of an offline model that fails every call above a load of `capacity`.
class Sweep : public testing::Test {
 protected:
  Sweep() {
    options.profile.requests = 4;
    options.on_step_start = [this](const ProfileOptions& step) {
      loads.push_back(cochat::profiling::load_of(step));
    };
    echo.before = [this](const std::string&, DryRunReply& reply) {
      if (loads.back() > capacity) reply.fail(Error(ErrorKind::rate_limit, "<b>full"));
    };
  }
  SweepReport sweep() {
    return run(io, profile_sweep(echo.client(), numbered_requests(9), options));
  }

  asio::io_context io;
  Echo echo;
  SweepOptions options;
  std::vector<double> loads;
  double capacity = 5;
};

TEST_F(Sweep, GivesEachStepAndTheBest) {
  options.profile.warmup = 1;
  const SweepReport report = sweep();
  EXPECT_THAT(loads, ElementsAre(1, 2, 4, 8, 6, 5, 6));
  EXPECT_EQ(report.best, 5U);
  EXPECT_THAT(report.answer, HasSubstr("within the limits is concurrency 5,"));
  EXPECT_THAT(report.warnings, Contains(HasSubstr("rests on 10 calls")));
  EXPECT_EQ(report.steps.at(3).records.size(), 16U);
  EXPECT_EQ(report.steps.at(3).records.at(0).step, 3U);
  // One warm-up, and no step begins the prompts again.
  EXPECT_THAT(std::vector(echo.asked.begin(), echo.asked.begin() + 10),
              ElementsAre("1", "2", "3", "4", "5", "6", "7", "8", "9", "1"));
  EXPECT_EQ(echo.asked.size(), 1U + 4 + 4 + 8 + 16 + 12 + 10 + 12);
}

TEST_F(Sweep, VariesTheRateIfOneIsGiven) {
  options.profile.rate = 1e6;
  options.profile.max_first_token = 1h;
  options.max_load = 1e9;
  capacity = 3e6;
  const SweepReport report = sweep();
  const boost::json::value json = parse_json(to_json(report));
  EXPECT_EQ(json.at_pointer("/best/settings/rate").to_number<double>(), 3e6);
  EXPECT_EQ(json.at_pointer("/settings/sweep"), "rate");
  EXPECT_THAT(report.warnings, Contains(HasSubstr("make the steps last 72000 s")));
}

TEST_F(Sweep, SaysWhenItFoundNoEdge) {
  options.max_load = 3;
  const SweepReport capped = sweep();
  EXPECT_THAT(capped.answer, HasSubstr("at least concurrency 3,"));
  EXPECT_THAT(capped.warnings, Contains(HasSubstr("highest load that was allowed")));
  options.profile.max_first_token = -1ms;
  const SweepReport slow = sweep();
  EXPECT_EQ(slow.answer, "No load met the limits: at concurrency 1, 0.0% of calls did.");
  EXPECT_TRUE(parse_json(to_json(slow)).at("best").is_null());
  options.profile.concurrency = 4;
  EXPECT_THAT(error_of([&] { sweep(); }).what(), HasSubstr("highest load"));
}

TEST_F(Sweep, AStopOrACancellationKeepsTheFinishedSteps) {
  std::stop_source stop;
  asio::cancellation_signal cancel;
  echo.before = [this](const std::string&, DryRunReply& reply) {
    if (loads.back() > 2) reply.hold(DryRunGate());
  };
  for (const bool is_cancelled : {true, false}) {
    options.profile.call.stop_token = stop.get_token();
    options.on_step_end = [&](const ProfileReport& step) {
      if (step.load < 2) return;
      is_cancelled ? cancel.emit(asio::cancellation_type::terminal) : void(stop.request_stop());
    };
    SweepReport report;
    const auto keep = [&](const std::exception_ptr&, SweepReport made) {
      report = std::move(made);
    };
    asio::co_spawn(io, profile_sweep(echo.client(), numbered_requests(1), options),
                   asio::bind_cancellation_slot(cancel.slot(), keep));
    io.restart();
    io.run();
    EXPECT_TRUE(report.interrupted);
    EXPECT_THAT(report.answer, HasSubstr("at least concurrency 2,"));
  }
}

TEST_F(Sweep, PassesOnTheWarningsOfTheStepsThatDecide) {
  SweepReport report;
  SweepSearch search(1, 1024, true);
  for (const double load : loads_tried(search, up_to(2))) {
    report.steps.emplace_back().load = load;
    report.steps.back().records.resize(40);
    report.steps.back().duration = 10s;
    report.steps.back().warnings = {"late by " + std::to_string(static_cast<int>(load)),
                                    load > 2 ? "high" : "low"};
  }
  cochat::profiling::summarise_sweep(report, search, options);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("last 25 s"), "at concurrency 2, late by 2",
                                           "at concurrency 2, low", "at concurrency 3, high"));
}

TEST_F(Sweep, AsksForTwoThousandCallsAtARate) {
  const auto warnings = [this](std::chrono::seconds duration) {
    options.profile.rate = 5;
    SweepSearch search(5, 1024, false);
    SweepReport report;
    for (const double load : loads_tried(search, up_to(5))) {
      report.steps.emplace_back().load = load;
      report.steps.back().duration = duration;
    }
    cochat::profiling::summarise_sweep(report, search, options);
    return report.warnings;
  };
  EXPECT_THAT(warnings(30s), ElementsAre(HasSubstr("make the steps last 400 s")));
  EXPECT_THAT(warnings(400s), ElementsAre());
}

/// The milliseconds to the first token of a step's `call`.
using Wait = std::function<double(int load, int call)>;

/// A sweep by concurrency from `first` to `last`, whose 64 calls a step all meet the limits.
SweepReport sweep_with(const Wait& wait, int first, int last, SweepOptions options = {},
                       Timing::Duration per_token = 1ms) {
  SweepSearch search(first, last, true);
  SweepReport sweep;
  for (const double load : loads_tried(search, up_to(last))) {
    ProfileReport& step = sweep.steps.emplace_back();
    step.load = load;
    for (int call = 0; call < 64; ++call) {
      ProfileRecord& record = step.records.emplace_back();
      record.index = call;
      record.is_good = true;
      record.timing.first_token = 1us * std::lround(1000 * wait(static_cast<int>(load), call));
    }
    cochat::profiling::summarise(step);
    step.time_per_output_token = Distribution({per_token});
  }
  cochat::profiling::summarise_sweep(sweep, search, options);
  return sweep;
}

/// Two slots, which each call holds for the 50 ms to its first token.
double two_slots(int load, int call) { return 50 * std::ceil(std::min(call + 1, load) / 2.0); }

TEST(SweepQueue, IsToldOfIfTheFirstTokenHasNoLimit) {
  const auto warning = Contains(HasSubstr("calls were queueing at concurrency"));
  const SweepReport sweep = sweep_with(two_slots, 1, 32);
  EXPECT_THAT(sweep.answer, HasSubstr("a time to first token of 800 ms at p99."));
  EXPECT_THAT(sweep.warnings, warning);
  EXPECT_THAT(sweep_with(two_slots, 1, 4).warnings, warning);
  EXPECT_THAT(sweep_with(two_slots, 32, 32).warnings, warning);
  EXPECT_THAT(sweep_with([](int, int call) { return 50 + 10 * call; }, 8, 8).warnings, warning);
  SweepOptions limited;
  limited.profile.max_first_token = 1s;
  EXPECT_THAT(to_json(sweep_with(two_slots, 1, 32, limited)),
              Not(ContainsPattern("queueing|first token")));
}

TEST(SweepQueue, IsNotSeenWhereThereIsNone) {
  const auto silence = Not(Contains(HasSubstr("queueing")));
  EXPECT_THAT(sweep_with(two_slots, 1, 2).warnings, silence);
  EXPECT_THAT(sweep_with([](int, int) { return 3000; }, 1, 32).warnings, silence);
  EXPECT_THAT(sweep_with([](int load, int) { return load / 2.0; }, 1, 32).warnings, silence);
  // Each token, and so the first, takes 10 ms for each open call.
  EXPECT_THAT(sweep_with([](int load, int) { return 10 * load; }, 1, 32, {}, 320ms).warnings,
              silence);
  cochat::profiling::Arrivals chance(1);
  const Wait random = [&chance](int, int) {
    return Distribution::Milliseconds(chance.next_gap(2)).count();
  };
  for (int round = 0; round < 50; ++round) {
    EXPECT_THAT(sweep_with(random, 1 + round % 4, 4).warnings, silence);
  }
}

TEST(SweepPage, PlotsLatencyAgainstThroughputAndMarksTheAnswer) {
  SweepReport report;
  report.settings["slo_ttft_s"] = 0.1;
  report.best = 0;
  report.answer = "<b>";
  for (const int load : {1, 2}) {
    ProfileReport& step = report.steps.emplace_back();
    step.load = load;
    step.requests_per_second = 10.0 * load;
    step.first_token = Distribution({load == 1 ? 10ms : 1000ms});
    step.slo_attainment = load == 1 ? 1 : 0.5;
  }
  const std::string page = to_html(report, "<b>");
  // The plot is 860 wide for 21 requests/s, and 230 high with the limit midway between the two.
  EXPECT_THAT(page, HasSubstr(R"(class="ring" cx="409.52" cy="203.39")"));
  EXPECT_THAT(page, HasSubstr(R"(class="missed" cx="819.05" cy="26.61")"));
  EXPECT_THAT(page, HasSubstr(R"(class="fail" x="0.00" y="115.00")"));
  EXPECT_THAT(page, HasSubstr(R"(<tr class="best"><td>concurrency 1</td>)"));
  for (const char* unwanted : {"<b>", "<script", "nan", "inf"}) {
    EXPECT_THAT(page, Not(HasSubstr(unwanted)));
  }
  EXPECT_THAT(to_html(SweepReport(), "empty"), HasSubstr("<h1>empty</h1>"));
}

/// The different texts of `svg`'s elements that end with `unit`.
std::set<std::string> labels_of(const std::string& svg, const std::string& unit) {
  std::set<std::string> labels;
  const std::string ending = " " + unit + "</text>";
  for (auto end = svg.find(ending); end != std::string::npos; end = svg.find(ending, end + 1)) {
    const std::size_t start = svg.rfind('>', end) + 1;
    labels.insert(svg.substr(start, end - start));
  }
  return labels;
}

TEST(SweepPage, EveryAxisHasTwoLabelsAndRoomForThem) {
  using namespace cochat::profiling;
  const auto enough = testing::SizeIs(testing::AllOf(testing::Ge(2U), testing::Le(16U)));
  for (Timing::Duration least = 0ns; least < 1h; least = least * 9 / 8 + 1us) {
    for (const int percent : {100, 101, 150, 230, 1'000, 900'000, 10'000'000}) {
      const Timing::Duration most = least / 100 * percent;
      SweepReport report;
      report.steps.emplace_back().latency = Distribution({least});
      report.steps[0].requests_per_second = Seconds(least).count();
      if (percent > 100) report.steps.emplace_back().latency = Distribution({most});
      const std::string svg = sweep_svg(report, SweepCurve(report, metrics[4]));
      ASSERT_THAT(labels_of(svg, "ms"), enough) << svg;
      ASSERT_THAT(labels_of(svg, "requests/s"), enough) << svg;
      ASSERT_THAT(labels_of(histogram_svg(Distribution({least, most})), "ms"), enough);
    }
  }
}

}  // namespace cochat::test::sweeping
