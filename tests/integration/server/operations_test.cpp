#include <atomic>
#include <cochat/router.hpp>

#include "dialects.hpp"
#include "served.hpp"
#include "support/script_server.hpp"

namespace cochat::test::served_operations_tests {

using testing::HasSubstr;
using testing::Not;
using Operated = Served;

TEST_F(Operated, ReadyNeedsNoKeyAndIsReportedOnlyIfItFails) {
  const auto is_ready = std::make_shared<std::atomic<bool>>(true);
  config.is_ready = [is_ready] { return is_ready->load(); };
  config.key = "secret";
  start();
  RawCaller caller = call();
  EXPECT_EQ(caller.ask(get("/ready")).status(), 200);
  *is_ready = false;
  expect_refusal(caller.ask(get("/ready")), Api::chat_completions, 503, "no upstream");
  EXPECT_EQ(caller.ask(get("/health")).status(), 200);
  EXPECT_EQ(next_call().status, 503);
}

TEST_F(Operated, AServerThatIsStoppingIsNotReady) {
  start({DryRunReply("one").hold(gate)});
  RawCaller running = call(stream_request + get("/ready"));
  running.wait_for("one");
  RawCaller idle = call();
  EXPECT_EQ(idle.ask(get("/ready")).status(), 200);
  stop(Timeouts::never);
  idle.take_until_closed();
  gate.release();
  EXPECT_TRUE(running.take_response().frames().is_done);
  expect_refusal(running.take_response(), Api::chat_completions, 503, "stopping");
}

TEST_F(Operated, MetricsNeedTheKeyAndTellTheLoad) {
  config.key = "secret";
  config.metrics = [](const ServerLoad& load) {
    return std::to_string(load.open_streams) + ' ' + std::to_string(load.memory_bytes >> 16);
  };
  start({DryRunReply("one").hold(gate)});
  const std::string key = "x-api-key: secret\r\n";
  EXPECT_EQ(ask(get("/metrics")).status(), 401);
  EXPECT_EQ(next_call().route, "/metrics");
  RawCaller running = call(wire_dialects[0].stream(key));
  running.wait_for("one");
  const RawResponse busy = ask(get("/metrics", key));
  EXPECT_EQ(busy.body, "1 1");
  EXPECT_EQ(busy.header("Content-Type"), "text/plain; version=0.0.4; charset=utf-8");
  gate.release();
  EXPECT_EQ(next_call().route, "/v1/chat/completions");
  EXPECT_EQ(ask(get("/metrics", key)).body, "0 0");
}

TEST_F(Operated, A404HasItsPathReportedAndSaysWhatToDo) {
  start();
  EXPECT_THAT(ask(get("/metrics?key=a")).message(), Not(HasSubstr("/metrics")));
  const ServedCall served = next_call();
  EXPECT_EQ(served.path, "/metrics");
  EXPECT_EQ(served.route, "");
  for (const std::string& request :
       {get("/v1/responses/resp_1"), get("/v1/responses/resp_1/input_items"),
        post_to("/v1/responses/compact", "{}"), post_to("/v1/conversations", "{}")}) {
    expect_refusal(ask(request), Api::responses, 404, "keeps no state");
  }
  expect_refusal(ask(get("/v1/messages/batches")), Api::messages, 404, "no such route");
}

TEST_F(Operated, AGoodRequestIdIsEchoedOnEveryResponse) {
  ErrorDetails details;
  details.request_id = "theirs";
  start({DryRunReply().fail(Error(ErrorKind::server, "down", details))});
  const std::string id = "x-request-id: Root=1-a/b_c\r\n";
  for (const std::string& request :
       {post(chat(), id), post("{", id), get("/none", id), get("/v1/models", id),
        wire_dialects[1].stream(id), wire_dialects[2].whole(id)}) {
    const RawResponse response = ask(request);
    EXPECT_EQ(response.header("X-Request-Id"), "Root=1-a/b_c") << request;
    const ServedCall served = next_call();
    EXPECT_EQ(served.caller_request_id, "Root=1-a/b_c");
    EXPECT_EQ(served.request_id, served.status == 502 ? "theirs" : "");
  }
}

TEST_F(Operated, ABadRequestIdIsIgnored) {
  start();
  for (const std::string& id :
       std::vector<std::string>{"a b", "a\tb", "\xC3\xA9", "", std::string(129, 'a')}) {
    const RawResponse response = ask(post(chat(), "X-Request-Id: " + id + "\r\n"));
    EXPECT_EQ(response.status(), 200);
    EXPECT_THAT(response.head, Not(HasSubstr("X-Request-Id")));
    EXPECT_EQ(next_call().caller_request_id, "");
  }
}

TEST_F(Operated, BehindARouterTheReportNamesTheUpstreamAndItsModel) {
  const ScriptServer down(
      [](Exchange& each) { each.respond(500, "", {{"x-request-id", "lost"}}); });
  RouterConfig routes;
  routes.upstreams = {{"down", Client(io.get_executor(), down.config())},
                      {"spare", Client(std::make_shared<DryRunBackend>())}};
  routes.models["m"] = {{"down", "large"}, {"spare", "small", 1}};
  routes.models["m"][1].embedding_model = "large";
  routes.models["same"] = {{"down", "large"}, {"spare", "", 1}};
  start(Client(std::make_shared<Router>(routes)));
  const std::vector<std::pair<std::string, std::string>> requests{
      {stream_request, "small"},
      {post_to("/v1/embeddings", R"({"model":"m","input":"a"})"), "small"},
      {post(R"({"model":"same","messages":[{"role":"user","content":"a"}]})"), "same"}};
  for (const auto& [request, model] : requests) {
    EXPECT_EQ(ask(request).status(), 200);
    const ServedCall served = next_call();
    EXPECT_EQ(served.end.upstream, "spare");
    EXPECT_EQ(served.sent_model, model);
    EXPECT_EQ(served.end.model, model);
    EXPECT_EQ(served.request_id, "");
  }
}

TEST_F(Operated, TheModelsHaveAnthropicsMembersToo) {
  const ScriptServer upstream([](Exchange& exchange) {
    exchange.respond(200, R"({"data":[{"id":"a","created":86400},{"id":"b","created":8e18}]})");
  });
  start(Client(io.get_executor(), upstream.config()));
  const RawResponse models = ask(get("/v1/models?limit=20"));
  EXPECT_EQ(models.json("/data/0"),
            boost::json::parse(R"({"id":"a","object":"model","created":86400,"owned_by":"",)"
                               R"("type":"model","display_name":"a",)"
                               R"("created_at":"1970-01-02T00:00:00Z"})"));
  EXPECT_EQ(models.json("/data/1/created_at"), "9999-12-31T23:59:59Z");
  EXPECT_EQ(models.json("/has_more"), false);
  EXPECT_EQ(models.json("/last_id"), "b");
}

}  // namespace cochat::test::served_operations_tests
