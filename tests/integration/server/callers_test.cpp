#include <gmock/gmock.h>

#include "served.hpp"
#include "support/errors.hpp"

namespace cochat::test::callers_tests {

using testing::HasSubstr;
using testing::Not;

// Of "abc", from FIPS 180.
const std::string abc_digest = "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD";

std::string with_key(const std::string& key) { return "Authorization: Bearer " + key + "\r\n"; }

class ServerCallers : public Served {
 protected:
  int status(const std::string& key, const std::string& body = chat(),
             const std::string& path = "/v1/chat/completions") {
    return ask(post_to(path, body, with_key(key))).status();
  }
  void reload(std::vector<ServerCaller> callers) {
    server->reload({Client(backend)}, std::move(callers));
  }
};

TEST_F(ServerCallers, EachKeyHasItsNameAndOnlyTheOperatorsReadsTheMetrics) {
  config.key = "root";
  config.metrics = [](const ServerLoad&) { return "up 1\n"; };
  config.callers = {ServerCaller("ann", "a"), ServerCaller("bob")};
  config.callers[1].key_sha256 = abc_digest;
  start();
  for (const auto& [key, name] : {std::pair{"a", "ann"},
                                  {"abc", "bob"},
                                  {"root", "operator"},
                                  {"", ""},
                                  {abc_digest.c_str(), ""}}) {
    EXPECT_EQ(status(key), *name != '\0' ? 200 : 401) << key;
    EXPECT_EQ(next_call().caller, name);
  }
  EXPECT_EQ(ask(post(chat(), "x-api-key: abc\r\n" + with_key("another server's"))).status(), 200);
  EXPECT_EQ(ask(get("/metrics", with_key("a"))).status(), 403);
  EXPECT_EQ(ask(get("/metrics", with_key("root"))).status(), 200);
  EXPECT_EQ(ask(get("/ready")).status(), 200);
}

TEST_F(ServerCallers, OtherModelsAreRefusedOnEveryRouteAndHidden) {
  config.model_map = {{"small", "m"}, {"large", "m"}};
  config.callers = {ServerCaller("ann", "a")};
  config.callers[0].models = {"small"};
  start();
  const std::string rest = R"("input":"Hi","messages":[{"role":"user","content":"Hi"}]})";
  for (const char* path : {"/v1/chat/completions", "/v1/responses", "/v1/messages",
                           "/v1/messages/count_tokens", "/v1/embeddings"}) {
    for (const char* start :
         {R"({"model":"large",)", R"({"model":"m",)", "{", R"({"model":"small","Model":"large",)",
          R"({"model":"small","models":["large"],)"})
      EXPECT_EQ(status("a", start + rest, path), 403) << path << start;
    EXPECT_EQ(status("a", R"({"model":"small",)" + rest, path), 200) << path;
  }
  const RawResponse listed = ask(get("/v1/models", with_key("a")));
  EXPECT_EQ(listed.json("/data").as_array().size(), 1U);
  EXPECT_EQ(listed.json("/data/0/id"), "small");
}

TEST_F(ServerCallers, AnAllowanceIsOneCallersAndLastsThroughAReload) {
  config.callers = {ServerCaller("ann", "a"), ServerCaller("bob", "b")};
  config.callers[0].rpm = 1;
  config.callers[0].models = {"m"};
  start();
  EXPECT_EQ(status("a", R"({"model":"x","messages":[]})"), 403);
  EXPECT_EQ(status("a"), 200);
  const RawResponse refused = ask(post(chat(), with_key("a")));
  EXPECT_EQ(refused.status(), 429);
  EXPECT_THAT(std::stoi(refused.header("Retry-After")),
              testing::AllOf(testing::Ge(1), testing::Le(60)));
  EXPECT_EQ(status("b"), 200);

  config.callers[0].key = "new";
  reload(config.callers);
  EXPECT_EQ(status("a"), 401);
  EXPECT_EQ(status("new"), 429);
  config.callers[0].rpm = 2;
  reload(config.callers);
  EXPECT_EQ(status("new"), 200);
  EXPECT_EQ(status("new"), 429);
}

TEST_F(ServerCallers, ABadListChangesNothingAndQuotesNoKey) {
  config.callers = {ServerCaller("ann", "s3cr3t")};
  start();
  const auto hashed = [](std::string digest) {
    ServerCaller caller("bob");
    caller.key_sha256 = std::move(digest);
    return caller;
  };
  const std::vector<std::pair<std::vector<ServerCaller>, std::string>> cases{
      {{}, "without a key"},
      {{ServerCaller("operator", "s3cr3t")}, "the server's own key"},
      {{ServerCaller("bob")}, "callers.bob: needs either"},
      {{ServerCaller("bob", " ")}, "blank"},
      {{hashed("s3cr3t")}, "64 hexadecimal digits"},
      {{hashed("e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855")}, "blank"},
      {{ServerCaller("ann", "abc"), hashed(abc_digest)}, "callers.bob: has the same key as ann"},
      {{ServerCaller("ann", "a"), ServerCaller("ann", "s3cr3t")}, "twice"}};
  for (const auto& each : cases) {
    EXPECT_THAT(error_of([&] { reload(each.first); }).what(),
                testing::AllOf(HasSubstr(each.second), Not(HasSubstr("s3cr3t"))));
  }
  EXPECT_EQ(status("s3cr3t"), 200);
}

TEST_F(ServerCallers, AnOpenConnectionGetsWhatHoldsWhenItsHeadHasCome) {
  config.callers = {ServerCaller("ann", "a")};
  start();
  const std::string request = post(chat(), with_key("a"));
  RawCaller caller = call();
  EXPECT_EQ(caller.ask(request).status(), 200);
  caller.send(request.substr(0, 10));
  reload({ServerCaller("bob", "b")});
  EXPECT_EQ(caller.ask(request.substr(10)).status(), 401);
}

TEST_F(ServerCallers, AWebSocketGetsA426AndAnotherUpgradeIsIgnored) {
  start();
  EXPECT_EQ(ask(get("/v1/responses", "Connection: Upgrade\r\nUpgrade: WebSocket\r\n")).status(),
            426);
  EXPECT_EQ(ask(post(chat(), "Host: localhost\r\nUpgrade: h2c\r\n")).status(), 200);
}

}  // namespace cochat::test::callers_tests
