#include "support/patterns.hpp"
#include "support/raw_listener.hpp"
#include "support/routed.hpp"
#include "support/system.hpp"
#include "transport/net/connection.hpp"

// No caller's mistake takes an upstream away from the others.

namespace cochat::test::tenants {

using Tenants = Routed;

/// Answers every request but those with the prompt "poison".
ScriptServer::Script poisoned_by(ScriptServer::Script fail) {
  return [fail = std::move(fail)](Exchange& exchange) {
    const bool is_poison = exchange.request.body.find("poison") != std::string::npos;
    (is_poison ? fail : answer_with("fine"))(exchange);
  };
}

ScriptServer::Script replying(int status, std::string body) {
  return [=](Exchange& exchange) { exchange.respond(status, body); };
}

/// The last error of so many calls with `prompt`.
Error fail_often(asio::io_context& io, const Client& client, CallOptions options = {},
                 const std::string& prompt = "poison") {
  options.max_retries = 0;
  const auto call = [&] { return error_of(io, collect(client.stream(question(prompt), options))); };
  for (int i = 0; i < 6; ++i) call();
  return call();
}

TEST_F(Tenants, ARequestThatAlwaysFailsLocksNobodyOut) {
  const std::string echo = R"({"error":"Not a list: 'poison: insufficient funds'"})";
  for (const auto& [fail, fault] : std::vector<std::pair<ScriptServer::Script, Fault>>{
           {replying(500, "{}"), Fault::uncertain},
           {replying(200, event(R"({"error":{"code":503}})")), Fault::uncertain},
           {replying(200, text_event("cut")), Fault::uncertain},
           {replying(200, "<html>"), Fault::uncertain},
           {[](Exchange& exchange) { exchange.reset(); }, Fault::uncertain},
           {replying(200, text_event("", "malformed_function_call")), Fault::request},
           {replying(400, echo), Fault::request},
           {replying(429, R"({"error":"Request too large for m"})"), Fault::request}}) {
    const ScriptServer server(poisoned_by(fail));
    config = RouterConfig();
    add("left", server);
    add("right", server);
    const auto router = std::make_shared<Router>(config);
    const Error error = fail_often(io, Client(router), {}, "poison: insufficient funds");
    EXPECT_EQ(error.fault(), fault) << error;
    EXPECT_TRUE(router->is_ready()) << error;
    EXPECT_EQ(ask(io, Client(router)), "fine");
  }
}

TEST_F(Tenants, ATimeoutCountsOnlyIfItIsTheClients) {
  const ScriptServer server(poisoned_by(stall_after("")));
  const Client guarded = with_circuit_breaker(Client(io.get_executor(), server.config()));
  for (const auto timeout : {&Timeouts::first_token, &Timeouts::total}) {
    CallOptions impatient;
    impatient.timeouts.*timeout = 5ms;
    EXPECT_EQ(fail_often(io, guarded, impatient).fault(), Fault::request);
    EXPECT_EQ(ask(io, guarded), "fine");

    ClientConfig strict = server.config();
    strict.timeouts = impatient.timeouts;
    const Client tripping = with_circuit_breaker(Client(io.get_executor(), strict));
    EXPECT_EQ(fail_often(io, tripping).details().provider_code, "circuit_open");
  }
}

TEST_F(Tenants, AnUpstreamThatHangsIsLeftAloneWhileAnotherCanBeUsed) {
  const auto hung = add("hung", DryRunReply().hold(DryRunGate()));
  add("spare", DryRunReply("fine"));
  config.total_timeout = 100ms;
  config.failure_threshold = 1;
  const Client routed = client();
  CallOptions impatient;
  impatient.timeouts.total = 1ms;
  EXPECT_EQ(error_of([&] { ask(io, routed, impatient); }).kind(), ErrorKind::timeout);
  const Error late = error_of([&] { ask(io, routed); });
  EXPECT_EQ(late.fault(), Fault::uncertain);
  EXPECT_TRUE(late.was_sent());
  CallOptions patient;
  patient.timeouts.total = Timeouts::never;
  EXPECT_EQ(ask(io, routed, patient), "fine");
}

TEST_F(Tenants, ConnectsThatTimeOutTakeAnUpstreamOutAndCostNoRateLimit) {
  RawListener deaf;
  deaf.clog();
  ClientConfig settings;
  settings.base_url = deaf.url();
  settings.timeouts.connect = 5ms;
  add("deaf", Client(io.get_executor(), settings));
  const auto router = std::make_shared<Router>(config);
  RateLimitConfig limit;
  limit.requests_per_minute = 0.001;
  options.timeouts.total = 1min;
  const Error error = fail_often(io, with_rate_limit(Client(router), limit), options);
  EXPECT_EQ(error.details().provider_code, "circuit_open");
  EXPECT_FALSE(router->is_ready());

  options.timeouts.connect = Timeouts::never;
  options.timeouts.total = 5ms;
  EXPECT_FALSE(fail_often(io, client(), options).was_sent());
}

TEST_F(Tenants, AWaitInALimiterIsNoFaultOfTheUpstreamBehindIt) {
  RateLimitConfig limit;
  limit.requests_per_minute = 0.001;
  const Client limited = with_rate_limit(Client(std::make_shared<DryRunBackend>()), limit);
  ask(io, limited);
  add("limited", limited);
  add("spare", DryRunReply("fine"));
  config.total_timeout = 5ms;
  const Error late = fail_often(io, client());
  EXPECT_EQ(late.fault(), Fault::process);
  EXPECT_FALSE(late.was_sent());

  options.timeouts.total = 5ms;
  const Error held = fail_often(io, with_circuit_breaker(limited), options);
  EXPECT_THAT(held.what(), HasSubstr("the rate limit held"));
  EXPECT_EQ(held.fault(), Fault::process);
}

TEST_F(Tenants, AWaitForAPlaceInThePoolIsNoFaultOfTheUpstream) {
  const ScriptServer server(stall_after(text_event("a")));
  ClientConfig settings = server.config();
  settings.pool.max_connections = 1;
  settings.timeouts.connect = 5ms;
  const Client guarded = with_circuit_breaker(Client(io.get_executor(), settings));
  options.timeouts.connect = Timeouts::never;
  auto holder = guarded.stream(question(), options);
  run(io, holder.next());
  const Error error = fail_often(io, guarded);
  EXPECT_THAT(std::tuple(error.kind(), error.fault(), error.was_sent()),
              testing::FieldsAre(ErrorKind::timeout, Fault::process, false));
}

/// Lets this process open no descriptor for as long as it lives.
class NoDescriptors {
 public:
  NoDescriptors() = default;
  NoDescriptors(const NoDescriptors&) = delete;
  NoDescriptors& operator=(const NoDescriptors&) = delete;
  ~NoDescriptors() { limit_descriptors(usual_); }

 private:
  std::size_t usual_ = limit_descriptors(0);
};

// The asan preset leaves these two out, since UBSan needs descriptors of its own.
TEST_F(Tenants, ALackOfDescriptorsIsNoFaultOfTheUpstream) {
  const RawListener listener;
  for (const std::string host : {"127.0.0.1", "localhost"}) {
    ClientConfig settings;
    settings.base_url = listener.url().replace(7, 9, host);
    add(host, Client(io.get_executor(), settings));
  }
  const auto router = std::make_shared<Router>(config);
  const asio::steady_timer reactor(io);
  std::optional<NoDescriptors> shortage(std::in_place);
  const Error error = fail_often(io, Client(router));
  shortage.reset();
  EXPECT_EQ(error.fault(), Fault::process);
  EXPECT_THAT(error.what(), ContainsPattern("ulimit.*localhost.*ulimit"));
  EXPECT_TRUE(router->is_ready());
}

TEST_F(Tenants, ALackOfDescriptorsLeavesASocketWithItsConnection) {
  transport::Connection connection({io, asio::ip::tcp::v4()});
  asio::io_context unused;
  const NoDescriptors shortage;
  EXPECT_THROW((void)connection.move_to(unused.get_executor()), boost::system::system_error);
  EXPECT_GE(connection.descriptor(), 0);
}

TEST_F(Tenants, AKeyCanGoToTwoHostsOnlyIfTheyAreDeclaredOneProvider) {
  for (const std::string url : {"http://a.test:1", "http://a.test:2", "http://b.test"}) {
    ClientConfig settings;
    settings.base_url = url;
    if (!config.upstreams.empty()) client();
    add(url, with_circuit_breaker(Client(io.get_executor(), settings)));
    config.upstreams.back().takes_call_keys = true;
  }
  EXPECT_THAT(error_of([&] { client(); }).what(), HasSubstr("takes_call_keys on only one"));
  config.models = {{"m", {{"http://a.test:1"}}}, {"n", {{"http://b.test"}}}};
  EXPECT_NO_THROW(client());
  config.models["*"] = config.models["n"];  // It would get a key for "m" with a mistyped name.
  EXPECT_THAT(error_of([&] { client(); }).what(), HasSubstr("takes_call_keys on only one"));
  config.upstreams.back().provider = "a.test";
  EXPECT_NO_THROW(client());
}

TEST_F(Tenants, ASecretHeaderStaysWithItsProviderAndAnyOtherMoves) {
  const ScriptServer gateway(replying(503, "{}"));
  const ScriptServer stranger(answer_with("fine"));
  add("gateway", gateway);
  add("stranger", stranger);
  options.max_retries = 0;
  options.headers = {{"Helicone-Auth", "secret"}};
  EXPECT_THAT(error_of([&] { ask(io, client(), options); }).what(), HasSubstr("Helicone-Auth"));
  config.upstreams[0].takes_call_keys = true;
  EXPECT_EQ(error_of([&] { ask(io, client(), options); }).status(), 503);
  EXPECT_THAT(stranger.requests(), testing::IsEmpty());
  options.headers = {{"Idempotency-Key", "7"}};
  ask(io, client(), options);
  EXPECT_EQ(stranger.requests().at(0).headers.at("idempotency-key"), "7");
}

}  // namespace cochat::test::tenants
