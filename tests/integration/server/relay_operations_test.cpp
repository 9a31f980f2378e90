#include <gmock/gmock.h>

#include <cochat/json.hpp>
#include <csignal>
#include <future>
#include <sstream>
#include <string>

#include "raw_caller.hpp"
#include "support/listening.hpp"
#include "support/patterns.hpp"
#include "support/raw_listener.hpp"
#include "support/script_server.hpp"

namespace cochat::test::relay_operations_tests {

namespace json = boost::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string call_to(const std::string& model, const std::string& more = "") {
  return post(R"({"messages":[{"role":"user","content":"Hi"}],"model":")" + model + '"' + more +
              '}');
}

/// Ends the server, and gives the lines of its log.
json::array log_of(Process& server) {
  server.signal(SIGTERM);
  std::istringstream text(server.finish().err);
  json::array lines;
  for (std::string line; std::getline(text, line);) lines.push_back(parse_json(line));
  return lines;
}

class RelayConfig : public testing::Test {
 protected:
  Listening relay(const json::object& upstreams, const std::string& models,
                  std::vector<std::string> flags = {}, const Environment& environment = {}) {
    json::object config{{"upstreams", upstreams}};
    if (!models.empty()) config["models"] = parse_json(models);
    const std::string file = folder.write("relay.json", to_json(json::value(config)));
    flags.insert(flags.begin(), {"relay", "--max-retries", "0", "--config", file});
    return Listening::cochat(flags, environment);
  }

  std::string refusal(const std::string& text, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"relay", "--listen", "127.0.0.1:0", "--config",
                                 folder.write("relay.json", text)});
    const Finished finished = run_cochat(flags);
    EXPECT_EQ(finished.status, 2) << text;
    return finished.err;
  }

  /// A file whose upstream has `more` members, each after a comma.
  static std::string file_with(const std::string& more, const std::string& routes = "") {
    return R"({"upstreams":{"a":{"base_url":"http://127.0.0.1:1/v1")" + more + "}}" +
           (routes.empty() ? "" : R"(,"models":{"fast":)" + routes + '}') + '}';
  }
  static json::object at(const ScriptServer& server) { return {{"base_url", server.url()}}; }

  TempDir folder;
};

TEST_F(RelayConfig, ABadFileIsRefusedWithThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{\n  \"upstreams\": {,}}", "relay.json: bad JSON at line 2, column 17"},
      {"[]", "relay.json: must be an object"},
      {R"({"models":{}})", R"("upstreams" is missing)"},
      {R"({"upstreams":{}})", "upstreams: is empty"},
      {R"({"upstreams":{"a":{"api":"chat"}}})", R"(upstreams.a: "base_url" is missing)"},
      {R"({"upstreams":{"a":{"base_url":"ftp://127.0.0.1"}}})", "relay.json: upstreams.a: "},
      {file_with(R"(,"url":"x")"), "upstreams.a.url: unknown member; the known ones are base_url"},
      {file_with(R"(,"api":"claude")"),
       "upstreams.a.api: the dialect must be chat, responses, messages or gemini"},
      {file_with(R"(,"cloud":"aws")"), "upstreams.a.cloud: the cloud must be vertex, bedrock"},
      {file_with(R"(,"region":"eu")"), R"(upstreams.a.region: needs a "cloud")"},
      {file_with(R"(,"key_env":"PATH","key_command":"true")"), "key_command: cannot stand beside"},
      {file_with(R"(,"cloud":"vertex")"), "upstreams.a: the cloud \"vertex\" does not serve"},
      {file_with(R"(,"cloud":"foundry","api":"messages")"),
       "set the upstream's key_env or key_command"},
      {file_with(R"(,"drop":"seed")"), "upstreams.a.drop: must be a list"},
      {file_with(R"(,"key_env":"NO_SUCH_KEY")"), "key_env: the environment variable NO_SUCH_KEY"},
      {file_with(",\"api\":\"a\\\"}:\",\n\"api\":\"chat\""), R"(line 2: "api" is there twice)"},
      {file_with(R"(,"headers_env":{"X-Door":"NO_DOOR"})"), "headers_env.X-Door: the environment"},
      {file_with(R"(,"headers_env":{"X Door":"PATH"})"),
       R"(a: the header "X Door" has a bad name)"},
      {file_with(R"(,"headers_env":{"X-Door":"PATH","x-door":"PATH"})"), "x-door: is there twice"},
      {file_with(R"(,"headers_env":{"X-Door":"${PATH}"})"), "name, with no $"},
      {file_with("", "[]"), "models.fast: is empty"},
      {file_with("", R"([{"upstream":"b"}])"), R"(models.fast[0].upstream: "b" is not among)"},
      {file_with("", R"([{"upstream":"a"},{"upstream":"a","tier":1.5}])"),
       "models.fast[1].tier: must be a whole number"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message));
  EXPECT_THAT(refusal(file_with(""), {"--base-url", "http://127.0.0.1:1"}),
              AllOf(HasSubstr("--config"), HasSubstr("--base-url")));
  EXPECT_THAT(refusal(file_with(""), {"--key-command", "true"}), HasSubstr("--key-command"));
}

TEST_F(RelayConfig, AKeyThatIsWrittenOutIsRefusedAndNotShown) {
  const auto advises = AllOf(HasSubstr("put the key in an environment"), Not(HasSubstr("s3cr3t")));
  for (const std::string& text :
       {file_with(R"(,"api_key":"s3cr3t")"), file_with(R"(,"key_env":"gsk_s3cr3t")"),
        file_with(R"(,"headers_env":{"X-Door":"s3cr3t"})"),
        std::string(R"({"upstreams":{"a":{"base_url":"http://me:s3cr3t@127.0.0.1:1"}}})"),
        std::string(R"({"upstreams":{"a":{"base_url":"http://127.0.0.1:1?v=1&key=s3cr3t"}}})")}) {
    EXPECT_THAT(refusal(text), advises);
  }
  EXPECT_THAT(refusal(file_with(""), {"--header", "Authorization: Bearer s3cr3t"}), advises);
}

TEST_F(RelayConfig, AnotherSecretInAUrlIsSentWithAWarning) {
  const ScriptServer server(answer_with("Hi"));
  Listening served = relay({{"a", {{"base_url", server.url() + "?v=1&sig=s3cr3t"}}}}, "");
  RawCaller(served.port()).ask(call_to("a"));
  EXPECT_THAT(server.requests().at(0).target, HasSubstr("sig=s3cr3t"));
  served.signal(SIGTERM);
  EXPECT_THAT(served.finish().err,
              AllOf(HasSubstr("a.base_url: its parameter sig may be"), Not(HasSubstr("s3cr3t"))));
}

TEST_F(RelayConfig, AKeyCommandsComplaintIsForTheLogAndTheCallMovesOn) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(503, "busy"); });
  json::object upstreams{{"broken", at(server)}, {"busy", at(server)}};
  upstreams["broken"].as_object()["key_command"] = "echo me@shop.test is logged out >&2; false";
  Listening served = relay(upstreams, R"({"a": [{"upstream": "broken"}],
        "b": [{"upstream": "broken"}, {"upstream": "busy", "tier": 1}]})");
  for (const char* model : {"a", "b"})
    EXPECT_THAT(RawCaller(served.port()).ask(call_to(model)).body,
                AllOf(HasSubstr("error of its own"), Not(HasSubstr("me@shop"))));
  EXPECT_EQ(server.requests().size(), 1U);
  EXPECT_THAT(to_json(log_of(served).at(0)),
              AllOf(HasSubstr("me@shop.test is logged out"), HasSubstr(R"("status":502)")));
}

TEST_F(RelayConfig, TheEnvironmentsCloudIsNoUpstreams) {
  const ScriptServer server(answer_with("Hi"));
  json::object upstreams{{"plain", at(server)}, {"aws", at(server)}, {"google", at(server)}};
  upstreams["aws"].as_object()["cloud"] = "bedrock";
  upstreams["google"] = {{"base_url", server.url()},
                         {"api", "gemini"},
                         {"cloud", "vertex"},
                         {"project", "p"},
                         {"key_command", "echo token"}};
  const Listening served = relay(upstreams, R"({"a": [{"upstream": "plain"}],
        "b": [{"upstream": "aws"}], "c": [{"upstream": "google"}]})",
                                 {},
                                 {{"COCHAT_CLOUD", "bedrock"},
                                  {"AWS_BEARER_TOKEN_BEDROCK", "aws"},
                                  {"GOOGLE_CLOUD_PROJECT", "other"}});
  for (const char* model : {"a", "b", "c"}) RawCaller(served.port()).ask(call_to(model));
  std::vector<std::string> all;
  for (SeenRequest seen : server.requests())
    all.push_back(seen.target.substr(0, 14) + ' ' + seen.headers["authorization"]);
  EXPECT_THAT(all, testing::ElementsAre("/v1/chat/compl ", "/v1/chat/compl Bearer aws",
                                        "/v1/projects/p Bearer token"));
}

TEST_F(RelayConfig, AnUpstreamGetsOnlyTheKeyThatItNames) {
  const ScriptServer server(answer_with("Hi"));
  json::object upstreams{{"open", at(server)}, {"keyed", at(server)}, {"claude", at(server)}};
  upstreams["keyed"].as_object()["key_env"] = "OWN_KEY";
  upstreams["claude"].as_object()["api"] = "messages";
  Environment environment{{"OWN_KEY", "own"}, {"AZURE_OPENAI_ENDPOINT", server.url()}};
  for (const char* name : {"OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID",
                           "OPENAI_API_VERSION", "ANTHROPIC_API_KEY", "AZURE_OPENAI_AD_TOKEN"}) {
    environment[name] = "leak";
  }
  for (const std::string& base_url : {server.url(), std::string()}) {  // Without it, Azure's count.
    environment["OPENAI_BASE_URL"] = base_url;
    const Listening served = relay(upstreams, R"({"a": [{"upstream": "open"}],
        "b": [{"upstream": "keyed"}], "c": [{"upstream": "claude"}]})",
                                   {"--header", "X-Team: blue"}, environment);
    for (const char* model : {"a", "b", "c"}) RawCaller(served.port()).ask(call_to(model));
  }
  ASSERT_EQ(server.requests().size(), 6U);
  for (SeenRequest seen : server.requests()) {
    EXPECT_THAT(seen.target + testing::PrintToString(seen.headers), Not(HasSubstr("leak")));
    EXPECT_EQ(seen.headers["x-team"], "blue");
    EXPECT_EQ(seen.headers["authorization"],
              parse_json(seen.body).at("model") == "b" ? "Bearer own" : "");
  }
}

TEST_F(RelayConfig, ASecretHeaderGoesToItsOwnUpstreamAloneAndIsNeverShown) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(400, "no open-sesame"); });
  json::object upstreams{{"a", at(server)}, {"b", at(server)}};
  EXPECT_THAT(
      refusal(to_json(json::value{{"upstreams", upstreams}}), {"--header", "X-Auth: s3cr3t"}),
      AllOf(HasSubstr("headers_env"), Not(HasSubstr("s3cr3t"))));
  upstreams["a"].as_object()["headers_env"] = {{"X-Door", "DOOR"}};
  Listening served = relay(upstreams, R"({"a": [{"upstream": "a"}], "b": [{"upstream": "b"}]})", {},
                           {{"DOOR", "open-sesame\n"}});
  EXPECT_THAT(RawCaller(served.port()).ask(call_to("a")).body, HasSubstr("no [REDACTED]"));
  RawCaller(served.port()).ask(call_to("b"));
  EXPECT_EQ(server.requests().at(0).headers.at("x-door"), "open-sesame");
  EXPECT_FALSE(server.requests().at(1).headers.contains("x-door"));
}

TEST_F(RelayConfig, TheLogHasNothingThatASecondUpstreamQuoted) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(500, "the prompt"); });
  Listening served = relay({{"a", {{"base_url", "http://127.0.0.1:1"}}}, {"b", at(server)}}, "");
  EXPECT_THAT(RawCaller(served.port()).ask(call_to("m")).body, HasSubstr("the prompt"));
  EXPECT_THAT(std::string(log_of(served).at(0).at("message").as_string()),
              AllOf(HasSubstr("cannot connect"), testing::EndsWith("; b: server")));
}

TEST_F(RelayConfig, ARefusedKeyIsTracedToItsOwnSetting) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(401, "{}"); });
  json::object upstreams{{"open", at(server)}, {"keyed", at(server)}};
  upstreams["keyed"].as_object()["key_env"] = "OWN_KEY";
  const Listening served =
      relay(upstreams, R"({"a": [{"upstream": "open"}], "b": [{"upstream": "keyed"}]})", {},
            {{"OWN_KEY", "s3cr3t"}});
  EXPECT_THAT(RawCaller(served.port()).ask(call_to("a")).body,
              HasSubstr("no key was sent: set the upstream's key_env"));
  EXPECT_THAT(RawCaller(served.port()).ask(call_to("b")).body,
              HasSubstr("check the key in OWN_KEY"));
}

TEST_F(RelayConfig, ACallFailsOverAndIsCountedForTheModelThatAnswered) {
  const ScriptServer broken([](Exchange& exchange) { exchange.respond(500, "{}"); });
  const ScriptServer spare([](Exchange& exchange) {
    exchange.respond(200, R"({"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}],)"
                          R"("usage":{"prompt_tokens":4,"completion_tokens":2}})");
  });
  const std::string prices = folder.write(
      "prices.json", R"({"y":{"mode":"chat","input_cost_per_token":1,"output_cost_per_token":2}})");
  Listening served = relay({{"first", at(broken)}, {"spare", at(spare)}}, R"({"fast": [
      {"upstream": "spare", "model": "y", "tier": 1}, {"upstream": "first", "model": "x"}]})",
                           {"--prices", prices});
  RawCaller caller(served.port());
  EXPECT_EQ(caller.ask(call_to("fast")).json("/model"), "fast");
  EXPECT_EQ(parse_json(broken.requests().at(0).body).at("model"), "x");
  EXPECT_EQ(parse_json(spare.requests().at(0).body).at("model"), "y");
  const RawResponse unknown = caller.ask(call_to("slow"));
  EXPECT_EQ(unknown.status(), 404);
  EXPECT_THAT(unknown.body, HasSubstr("fast"));
  EXPECT_EQ(caller.ask(get("/v1/models")).json("/data/0/id"), "fast");

  const std::string metrics = caller.ask(get("/metrics")).body;
  for (const std::string line :
       {R"(calls_total{model="fast",upstream="spare",outcome="finished"} 1)",
        R"(errors_total{model="other",upstream="",kind="not_found"} 1)",
        R"(tokens_total{model="fast",upstream="spare",kind="prompt"} 4)",
        R"(tokens_total{model="fast",upstream="spare",kind="output"} 2)",
        R"(cost_usd_total{model="fast",upstream="spare"} 8)",
        R"(first_token_seconds_bucket{model="fast",upstream="spare",le="600"} 1)",
        R"(call_duration_seconds_count{model="fast",upstream="spare"} 1)"}) {
    EXPECT_THAT(metrics, HasSubstr("\ncochat_" + line + '\n'));
  }
  const json::value logged = log_of(served).at(0);
  EXPECT_EQ(logged.at("upstream"), "spare");
  EXPECT_EQ(logged.at("sent_model"), "y");
}

TEST_F(RelayConfig, EachUpstreamDropsWhatItListsBesidesTheFlags) {
  const Listening mock = Listening::cochat({"mock", "--quiet"});
  const json::object strict{{"base_url", mock.url()}, {"api", "Messages"}};
  json::object lenient = strict;
  lenient["drop"] = json::array{"seed"};
  const Listening served =
      relay({{"a", strict}, {"b", lenient}},
            R"({"a": [{"upstream": "a"}], "b": [{"upstream": "b"}]})", {"--drop", "logit_bias"});
  RawCaller caller(served.port());
  const std::string more = R"(,"seed":1,"logit_bias":{"1":5})";
  EXPECT_EQ(caller.ask(call_to("a", more)).json("/error/param"), "seed");
  EXPECT_EQ(caller.ask(call_to("b", more)).status(), 200);
}

/// Each call has its own connection, and so goes to another thread.
void expect_unready_after_five_failures(const Listening& relay, int status = 502) {
  RawCaller caller(relay.port());
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(caller.ask(get("/ready")).status(), 200);
    EXPECT_EQ(RawCaller(relay.port()).ask(call_to("m")).status(), status);
  }
  EXPECT_EQ(caller.ask(get("/health")).status(), 200);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(RawCaller(relay.port()).ask(get("/ready")).status(), 503);
}

TEST_F(RelayConfig, ItIsNotReadyWhileNoUpstreamCanBeUsed) {
  const ScriptServer away([](Exchange& exchange) { exchange.respond(502, "{}"); });
  expect_unready_after_five_failures(relay({{"a", at(away)}}, "", {"--threads", "3"}));
}

TEST_F(RelayConfig, ABadCallerIsRefusedWithItsPlaceAndNoSecret) {
  for (const auto& [caller, message] :
       {std::pair{R"({"key":"s3cr3t"})", "callers.ann.key: unknown member"},
        {R"({"key_env":"sk-s3cr3t"})", "callers.ann.key_env: no environment variable"},
        {R"({"key_sha256":"s3cr3t"})", "relay.json: callers.ann: key_sha256 must be 64"},
        {R"({"rpm":1})", "callers.ann: needs either"},
        {R"({"key_env":"PATH","key_sha256":"s3cr3t"})", "callers.ann: needs either"},
        {R"({"key_env":"PATH","rpm":0})", "callers.ann.rpm: must be a whole number, 1 or more"},
        {R"({"key_env":"PATH","models":[]})", "callers.ann.models: has no model"},
        {R"({"key_env":"PATH","models":["gpt-*"]})", "callers.ann.models[0]: must be a whole name"},
        {R"({"key_env":"PATH"},"bob":{"key_env":"PATH"})",
         "callers.bob: has the same key as ann"}}) {
    const std::string text =
        R"({"callers":{"ann":)" + std::string(caller) + "}," + file_with("").substr(1);
    EXPECT_THAT(refusal(text), AllOf(HasSubstr(message), Not(HasSubstr("s3cr3t"))));
  }
}

TEST_F(RelayConfig, SighupChangesLaterCallsOnEveryThreadAndSparesRunningOnes) {
  skip_on_windows("Windows has no SIGHUP, and so no reload.");
  std::promise<void> reloaded;
  const ScriptServer old([done = reloaded.get_future().share()](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(text_event("old"));
    done.wait();
    exchange.chunk(text_event(" end", "stop") + done_event);
    exchange.end();
  });
  const ScriptServer fresh(answer_with("new"));
  Listening served =
      relay({{"a", at(old)}}, "", {"--threads", "2"}, {{"ANN", "a"}, {"COCHAT_RELAY_KEY", "root"}});
  RawCaller running(served.port(), post(chat(R"(,"stream":true)"), "x-api-key: root\r\n"));
  running.wait_for("old");

  folder.write("relay.json", to_json(json::value{{"upstreams", {{"b", at(fresh)}}},
                                                 {"callers", {{"ann", {{"key_env", "ANN"}}}}}}));
  served.signal(SIGHUP);
  served.wait_for_err(R"({"reload":"done"})");
  reloaded.set_value();
  EXPECT_EQ(running.take_response().frames().text(), "old end");
  folder.write("relay.json", "{");
  served.signal(SIGHUP);
  EXPECT_THAT(served.wait_for_err("bad JSON"), HasSubstr(R"({"reload":"failed","message":")"));
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(RawCaller(served.port()).ask(post(chat(), "x-api-key: a\r\n")).body,
                HasSubstr("new"));
  served.wait_for_err(R"("caller":"ann")");
  EXPECT_THAT(RawCaller(served.port()).ask(get("/metrics", "x-api-key: root\r\n")).body,
              AllOf(HasSubstr(R"(upstream="a",caller="operator",outcome="finished"} 1)"),
                    HasSubstr(R"(upstream="b",caller="ann",kind="output"})")));
}

TEST_F(RelayConfig, AReloadLogsItsWarningsAndAnUnservedModelShowsNoOther) {
  Listening served = relay({{"a", {{"base_url", "http://127.0.0.1:1"}}}}, "", {}, {{"ANN", "a"}});
  folder.write("relay.json", R"({"callers":{"ann":{"key_env":"ANN","models":["fast","m"]}},)" +
                                 file_with("", R"([{"upstream":"a"}])").substr(1));
  served.signal(SIGHUP);
  served.wait_for_err(
      R"({"reload":"done","warnings":["callers.ann.models[1]: no such model is served"]})");
  EXPECT_EQ(RawCaller(served.port()).ask(post(chat(), "x-api-key: a\r\n")).status(), 403);
}

TEST(RelayReload, WithoutAConfigIsReportedAndEndsNothing) {
  Listening served = Listening::cochat({"relay", "--dry-run", "--quiet"});
  served.signal(SIGHUP);
  served.wait_for_err("there is no --config");
  EXPECT_EQ(RawCaller(served.port()).ask(call_to("m")).status(), 200);
}

TEST_F(RelayConfig, AFailureThatAnotherRouteMadeUpForIsLoggedAndCounted) {
  const ScriptServer server(answer_with("Hi"));
  json::object upstreams{{"broken", at(server)}, {"good", at(server)}};
  upstreams["broken"].as_object()["key_command"] = "echo logged out >&2; false";
  Listening served =
      relay(upstreams, R"({"m": [{"upstream": "broken"}, {"upstream": "good", "tier": 1}]})");
  RawCaller caller(served.port());
  EXPECT_EQ(caller.ask(call_to("m")).status(), 200);
  EXPECT_THAT(
      caller.ask(get("/metrics")).body,
      HasSubstr(
          R"(cochat_failed_attempts_total{model="m",upstream="broken",kind="authentication"} 1)"));
  const json::value line = log_of(served).at(0);
  EXPECT_EQ(line.at("upstream"), "good");
  EXPECT_EQ(line.at_pointer("/failed_attempts/0/upstream"), "broken");
  EXPECT_THAT(to_json(line.at_pointer("/failed_attempts/0/message")), HasSubstr("logged out"));
}

TEST_F(RelayConfig, TheLogSaysWhyTheRelayItselfRefusedAndQuotesNoPrompt) {
  const ScriptServer server(
      [](Exchange& exchange) { exchange.respond(400, R"({"error":{"message":"private"}})"); });
  json::object upstream = at(server);
  upstream["api"] = "messages";
  Listening served = relay({{"a", upstream}}, R"({"m": [{"upstream": "a"}]})");
  const std::string picture =
      R"({"model":"m","messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"private"}}]}]})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {call_to("m", R"(,"seed":1)"), "cannot express"},
      {call_to("x"), "there is no model"},
      {post("private"), "not JSON"},
      {post(picture), "an http URL"},
      {get("/x"), "no such route"},
      {call_to("m"), R"("error":"invalid_request","duration_ms")"}};
  for (const auto& [request, words] : cases) RawCaller(served.port()).ask(request);
  const json::array lines = log_of(served);
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_THAT(to_json(lines.at(i)), AllOf(HasSubstr(cases[i].second), Not(HasSubstr("private"))));
}

TEST(RelayToolCalls, TheLimitNamesItsFlagWhichRaisesIt) {
  const ScriptServer server([](Exchange& exchange) {
    std::string stream;
    for (int i = 0; i < 129; ++i) {
      stream += event(R"({"choices":[{"delta":{"tool_calls":[{"index":)" + std::to_string(i) +
                      R"(,"function":{"name":"f","arguments":"{}"}}]}}]})");
    }
    exchange.respond(200, stream + text_event("", "tool_calls") + done_event);
  });
  const Listening usual = Listening::cochat({"relay", "--base-url", server.url()});
  EXPECT_THAT(RawCaller(usual.port()).ask(call_to("m")).message(), HasSubstr("--max-tool-calls"));
  const Listening raised =
      Listening::cochat({"relay", "--base-url", server.url(), "--max-tool-calls", "129"});
  EXPECT_EQ(RawCaller(raised.port())
                .ask(call_to("m"))
                .json("/choices/0/message/tool_calls")
                .as_array()
                .size(),
            129U);
}

TEST(RelayReady, FollowsItsOnlyUpstreamAndRefusesNoCall) {
  const ScriptServer upstream([](Exchange& exchange) {
    exchange.number <= 5 ? exchange.respond(502, "{}") : answer_with("Hi")(exchange);
  });
  const Listening relay = Listening::cochat(
      {"relay", "--base-url", upstream.url(), "--max-retries", "0", "--threads", "3"});
  expect_unready_after_five_failures(relay);
  RawCaller caller(relay.port());
  EXPECT_EQ(caller.ask(call_to("m")).status(), 200);
  EXPECT_EQ(caller.ask(get("/ready")).status(), 200);
}

TEST(RelayReady, IsFalseWhenConnectsTimeOut) {
  RawListener deaf;
  deaf.clog();
  expect_unready_after_five_failures(
      Listening::cochat(
          {"relay", "--base-url", deaf.url(), "--max-retries", "0", "--connect-timeout", "0.01"}),
      504);
}

TEST(MockMetrics, CallersCannotMakeTheLabelsGrowWithoutBound) {
  const Listening mock = Listening::cochat({"mock", "--quiet"});
  RawCaller caller(mock.port());
  caller.ask(call_to(std::string(1000, 'x')));
  caller.ask(call_to(R"(a\"b\\c\nd)"));
  for (int i = 0; i < 120; ++i) caller.ask(call_to("m" + std::to_string(i)));
  caller.ask(call_to("dry-run"));
  const auto calls = [](const std::string& model, const std::string& count) {
    return HasSubstr("cochat_calls_total{model=\"" + model +
                     R"(",upstream="dry-run",outcome="finished"} )" + count + '\n');
  };
  EXPECT_THAT(caller.ask(get("/metrics")).body,
              AllOf(calls(R"(a\"b\\c\nd)", "1"), calls("m98", "1"), calls("other", "22"),
                    calls("dry-run", "1"), Not(HasSubstr("m99")), Not(HasSubstr("xxx"))));
}

TEST(RelayLog, HasThePathOfA404AndTheChunksOfACancelledCall) {
  const ScriptServer upstream([](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(text_event("one") + text_event("two"));
    exchange.wait_for_close();
  });
  Listening relay = Listening::cochat({"relay", "--base-url", upstream.url()});
  RawCaller watcher(relay.port());
  EXPECT_EQ(watcher.ask(get("/v1/files?key=secret")).status(), 404);
  RawCaller caller(relay.port(),
                   post(chat(R"(,"stream":true)"), "Host: localhost\r\nX-Request-Id: job-7\r\n"));
  caller.wait_for("two");
  EXPECT_THAT(watcher.ask(get("/metrics")).body,
              AllOf(HasSubstr("\ncochat_open_streams 1\n"),
                    ContainsPattern("\ncochat_memory_bytes [1-9]")));
  caller.close();
  upstream.wait_for_closed(1);

  const json::array log = log_of(relay);
  ASSERT_EQ(log.size(), 2U);
  EXPECT_EQ(log[0].at("path"), "/v1/files");
  EXPECT_EQ(log[1].at("outcome"), "cancelled");
  EXPECT_EQ(log[1].at("chunks"), 2);
  EXPECT_EQ(log[1].at("caller_request_id"), "job-7");
  EXPECT_EQ(log[1].at("upstream"), json::string("127.0.0.1:" + std::to_string(upstream.port())));
}

}  // namespace cochat::test::relay_operations_tests
