#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cochat/dry_run.hpp>
#include <map>
#include <string>

#include "policy/route_plan.hpp"
#include "support/errors.hpp"

namespace cochat::test::routing {

using namespace std::chrono_literals;
using policy::Balancer;
using policy::RoutePlan;
using testing::HasSubstr;

Error failure(ErrorKind kind, std::optional<std::chrono::milliseconds> retry_after = {}) {
  ErrorDetails details;
  details.retry_after = retry_after;
  return {kind, "x", details};
}

/// The model "m" has the upstreams a and b, and then c. The model "pair" has a, and then b.
class Routes : public testing::Test {
 protected:
  Routes() {
    const Client unused(std::make_shared<DryRunBackend>());
    config.upstreams = {{"a", unused, true}, {"b", unused}, {"c", unused, true}};
    config.upstreams[0].provider = config.upstreams[2].provider = "ours";
    config.models["m"] = {{"a"}, {"b"}, {"c", "big", 1}};
    config.models["pair"] = {{"a"}, {"b", "", 1}};
    config.failure_threshold = 2;
    balancer.emplace(config);
  }

  RoutePlan call(const std::string& model = "m") {
    return {*balancer, config, {model, true, is_embedding}, options};
  }
  RoutePlan::Step next(RoutePlan& call) const { return call.next(now, Timeouts::never, 0); }
  Balancer::Lease attempt_of(RoutePlan& call) const { return next(call).attempt.value(); }
  Balancer::Lease first_attempt(const std::string& model = "m") {
    RoutePlan fresh = call(model);
    return attempt_of(fresh);
  }
  static char name(const Balancer::Lease& attempt) { return "abc"[attempt.route().upstream]; }
  /// Starts the next attempt of `call`, fails it, and gives its upstream.
  char fail_next(RoutePlan& call, const Error& error) const {
    Balancer::Lease attempt = attempt_of(call);
    const char upstream = name(attempt);
    call.fail(std::move(attempt), error, now);
    return upstream;
  }
  /// Fails the first attempt of another call.
  void fail_first(const std::string& model, const Error& error) {
    RoutePlan other = call(model);
    fail_next(other, error);
  }
  Error end_of(RoutePlan& call) const {
    return error_of([&] { next(call); });
  }

  RouterConfig config;
  CallOptions options;
  bool is_embedding = false;
  std::optional<Balancer> balancer;
  Clock::time_point now{1h};
};

TEST_F(Routes, ShareATierByFewestInFlightAndThenInTurn) {
  std::string order;
  for (int i = 0; i < 4; ++i) order += name(first_attempt());
  const Balancer::Lease long_call = first_attempt("pair");
  for (int i = 0; i < 3; ++i) order += name(first_attempt());
  EXPECT_EQ(order, "ababbbb");
}

TEST_F(Routes, MoveOnAfterTheUpstreamsFaultAndNeverAfterTheCallers) {
  using enum ErrorKind;
  for (const ErrorKind kind : {server, connection, tls, timeout, truncated, malformed, rate_limit,
                               quota, authentication, permission, not_found}) {
    balancer.emplace(config);
    RoutePlan moving = call("pair");
    EXPECT_EQ(fail_next(moving, failure(kind)), 'a') << kind;
    const RoutePlan::Step step = next(moving);
    EXPECT_EQ(name(step.attempt.value()), 'b');
    EXPECT_EQ(step.retry.value().error.kind(), kind);
    EXPECT_EQ(step.retry.value().delay, 0ms);
  }
  for (const ErrorKind kind : {invalid_request, context_length, content_filter, limit, cancelled}) {
    balancer.emplace(config);
    RoutePlan staying = call("pair");
    fail_next(staying, failure(kind));
    EXPECT_STREQ(end_of(staying).what(), "x") << kind;
  }
}

TEST_F(Routes, AreEachInTheDetailsOfTheFinalError) {
  options.max_retries = 0;
  RoutePlan unlucky = call();
  for (const ErrorKind kind : {ErrorKind::server, ErrorKind::tls, ErrorKind::quota}) {
    fail_next(unlucky, failure(kind));
  }
  const Error error = end_of(unlucky);
  std::map<std::string, ErrorKind> kinds;
  for (const RouteFailure& each : error.details().routes) kinds[each.route] = each.error.kind();
  EXPECT_THAT(kinds, testing::ElementsAre(testing::Pair("a", ErrorKind::server),
                                          testing::Pair("b", ErrorKind::tls),
                                          testing::Pair("c (big)", ErrorKind::quota)));
}

TEST_F(Routes, CoolDownAsLongAsAskedForThatModelAlone) {
  fail_first("pair", failure(ErrorKind::rate_limit, 20s));
  EXPECT_EQ(name(first_attempt("m")), 'a');
  now += 19s;
  EXPECT_EQ(name(first_attempt("pair")), 'b');
  now += 1s;
  fail_first("pair", failure(ErrorKind::connection, std::chrono::milliseconds::max()));
  EXPECT_EQ(name(first_attempt("pair")), 'b');
  now += 1h;
  EXPECT_EQ(name(first_attempt("pair")), 'a');
}

TEST_F(Routes, OpenACircuitAndLetOneCallTry) {
  for (int i = 0; i < 2; ++i) fail_first("pair", failure(ErrorKind::connection));
  EXPECT_EQ(name(first_attempt("pair")), 'b');
  now += config.cooldown;
  EXPECT_EQ(name(first_attempt("pair")), 'a');  // A trial that is cancelled makes room for another.
  Balancer::Lease trial = first_attempt("pair");
  EXPECT_EQ(name(trial), 'a');
  EXPECT_EQ(name(first_attempt("pair")), 'b');
  trial.note_output();
  EXPECT_EQ(name(first_attempt("pair")), 'a');
}

TEST_F(Routes, GoRoundAgainWithThoseThatMayRecoverAndThenSayHowEachFailed) {
  options.max_retries = 1;
  RoutePlan unlucky = call();
  fail_next(unlucky, failure(ErrorKind::rate_limit, 5s));
  fail_next(unlucky, failure(ErrorKind::rate_limit, 3s));
  fail_next(unlucky, failure(ErrorKind::quota));
  const RetryInfo retry = next(unlucky).retry.value();
  EXPECT_EQ(retry.number, 3);
  EXPECT_EQ(retry.delay, 3s);
  EXPECT_FALSE(next(unlucky).attempt);
  now = unlucky.due();
  EXPECT_EQ(fail_next(unlucky, failure(ErrorKind::tls)), 'b');
  const Error error = end_of(unlucky);
  EXPECT_STREQ(error.what(),
               "no upstream answered; a: rate_limit: x; b: tls: x; c (big): quota: x");
  EXPECT_EQ(error.kind(), ErrorKind::rate_limit);
  EXPECT_EQ(error.details().retry_after, 2s);
}

TEST_F(Routes, BackOffAgainOnceARetryAfterHasPassed) {
  config.models["one"] = {{"a"}};
  balancer.emplace(config);
  RoutePlan unlucky = call("one");
  fail_next(unlucky, failure(ErrorKind::rate_limit, 3s));
  EXPECT_EQ(next(unlucky).retry.value().delay, 3s);
  now = unlucky.due();
  fail_next(unlucky, failure(ErrorKind::server));
  EXPECT_EQ(next(unlucky).retry.value().delay, 1s);
}

TEST_F(Routes, CoolDownForEachModelByItselfEvenIfItIsNotNamed) {
  config.models["*"] = config.models["pair"];
  balancer.emplace(config);
  fail_first("x", failure(ErrorKind::rate_limit));
  EXPECT_EQ(name(first_attempt("x")), 'b');
  EXPECT_EQ(name(first_attempt("y")), 'a');
  fail_first("y", failure(ErrorKind::quota));
  EXPECT_EQ(name(first_attempt("z")), 'b');
  EXPECT_EQ(name(first_attempt("pair")), 'a');
}

TEST_F(Routes, UseOneThatBadRequestsMayHaveOpenedOnlyAsALastResort) {
  for (int i = 0; i < 2; ++i) fail_first("pair", failure(ErrorKind::server));
  options.max_retries = 1;
  RoutePlan unlucky = call("pair");
  EXPECT_EQ(fail_next(unlucky, failure(ErrorKind::server)), 'b');
  EXPECT_EQ(next(unlucky).retry.value().delay, 500ms);
  now = unlucky.due();
  EXPECT_EQ(fail_next(unlucky, failure(ErrorKind::server)), 'b');
  EXPECT_EQ(fail_next(unlucky, failure(ErrorKind::server)), 'a');
  EXPECT_EQ(name(first_attempt("pair")), 'b');  // That call counted once.

  fail_first("pair", failure(ErrorKind::server));
  EXPECT_EQ(name(first_attempt("pair")), 'a');
}

TEST_F(Routes, EmbedWithOneModelWhateverFails) {
  is_embedding = true;
  options.max_retries = 0;
  RoutePlan unlucky = call();
  EXPECT_EQ(fail_next(unlucky, failure(ErrorKind::server)), 'a');
  EXPECT_EQ(fail_next(unlucky, failure(ErrorKind::not_found)), 'b');
  EXPECT_THAT(end_of(unlucky).what(), HasSubstr("c (big): not used, since it has another"));

  config.models["m"].back().embedding_model = "m";
  balancer.emplace(config);
  RoutePlan lucky = call();
  for (const char upstream : {'a', 'b', 'c'}) {
    EXPECT_EQ(fail_next(lucky, failure(ErrorKind::server)), upstream);
  }
}

TEST_F(Routes, WaitWhenAllRestIfThereIsTimeButNotForOpenCircuits) {
  config.models.erase("m");
  balancer.emplace(config);
  for (const auto rest : {9s, 4s}) fail_first("pair", failure(ErrorKind::rate_limit, rest));
  EXPECT_FALSE(balancer->is_ready(now));
  RoutePlan patient = call("pair");
  EXPECT_EQ(next(patient).retry.value().delay, 4s);
  const Error hurried = error_of([&] { call("pair").next(now, 3s, 0); });
  EXPECT_THAT(hurried.what(), HasSubstr("b: rate_limit: it is cooling down"));

  now += 9s;
  for (int i = 0; i < 4; ++i) fail_first("pair", failure(ErrorKind::connection));
  const Error refused = end_of(patient);
  EXPECT_EQ(refused.details().provider_code, "circuit_open");
  EXPECT_EQ(refused.details().retry_after, config.cooldown);
  EXPECT_FALSE(balancer->is_ready(now));
  EXPECT_TRUE(balancer->is_ready(now + config.cooldown));
}

TEST_F(Routes, GiveACallsOwnKeyOnlyToThoseThatTakeItAndDoNotRestForIt) {
  for (const std::string header : {"Helicone-Auth", "X-Api-Key", ""}) {
    options = CallOptions();
    if (!header.empty()) options.headers.emplace_back(header, "k");
    if (header.empty()) options.api_key = "k";
    RoutePlan tenants = call();
    EXPECT_EQ(fail_next(tenants, failure(ErrorKind::quota)), 'a');
    EXPECT_EQ(fail_next(tenants, failure(ErrorKind::authentication)), 'c');
    EXPECT_THAT(end_of(tenants).what(), testing::Not(HasSubstr("b:")));
  }
  fail_first("pair", failure(ErrorKind::rate_limit, 1h));
  const CallOptions with_key = std::exchange(options, CallOptions());
  RoutePlan shared = call("pair");
  EXPECT_EQ(fail_next(shared, failure(ErrorKind::quota)), 'a');
  options = with_key;
  EXPECT_EQ(name(first_attempt("pair")), 'a');
  config.upstreams[0].takes_call_keys = false;
  EXPECT_THAT(error_of([&] { call("pair"); }).what(), HasSubstr("takes_call_keys"));
}

TEST_F(Routes, SpreadAffinitiesEvenlyAndMoveOnlyThoseOfARouteThatIsDown) {
  config.models["m"].back().tier = 0;
  balancer.emplace(config);
  const auto homes = [&] {
    std::string all;
    for (int i = 0; i < 900; ++i) {
      options.affinity = "chat-" + std::to_string(i);
      all += name(first_attempt());
    }
    return all;
  };
  const std::string before = homes();
  for (const char each : {'a', 'b', 'c'}) EXPECT_GT(std::ranges::count(before, each), 260);
  fail_first("m", failure(ErrorKind::rate_limit, 1s));
  const char down = before.back();
  const std::string during = homes();
  for (std::size_t i = 0; i < before.size(); ++i) {
    ASSERT_EQ(during[i] != before[i], before[i] == down);
  }
  now += 1s;
  EXPECT_EQ(homes(), before);
}

TEST_F(Routes, HedgeALateHopWithOneOtherAtATime) {
  config.hedge_after = 2s;
  RoutePlan late = call();
  Balancer::Lease first = attempt_of(late);
  EXPECT_FALSE(next(late).attempt);
  EXPECT_EQ(late.due(), now + 2s);
  now += 2s;
  Balancer::Lease second = attempt_of(late);
  EXPECT_EQ(late.due(), end_of_time);
  late.fail(std::move(second), failure(ErrorKind::server), now);
  EXPECT_EQ(fail_next(late, failure(ErrorKind::context_length)), 'c');
  EXPECT_FALSE(next(late).attempt);  // The first may still answer.
  late.fail(std::move(first), failure(ErrorKind::server), now);
  EXPECT_EQ(end_of(late).kind(), ErrorKind::context_length);
}

TEST_F(Routes, NameABadSettingOrModel) {
  EXPECT_STREQ(error_of([&] { call("n"); }).what(),
               R"(there is no model "n"; the models are "m", "pair")");
  const auto complaint = [&] { return std::string(error_of([&] { Balancer{config}; }).what()); };
  config.upstreams[2].provider.clear();
  EXPECT_THAT(complaint(), HasSubstr(R"(own key for the model "m" to both "a" and "c")"));
  config.models["m"].emplace_back("d");
  EXPECT_THAT(complaint(), HasSubstr(R"(no upstream "d", which the model "m" names)"));
  config.models["m"].clear();
  EXPECT_THAT(complaint(), HasSubstr(R"(no route for the model "m")"));
  config.upstreams[1].name = "a";
  EXPECT_THAT(complaint(), HasSubstr(R"(two upstreams named "a")"));
  config.upstreams.clear();
  EXPECT_THAT(complaint(), HasSubstr("no upstream"));
}

}  // namespace cochat::test::routing
