#include "dialects.hpp"
#include "served.hpp"
#include "support/patterns.hpp"

namespace cochat::test::served_cors_tests {

using testing::HasSubstr;
using testing::Not;

const std::string from_app = "Origin: https://app.test\r\n";

class Cors : public Served {
 protected:
  Cors() { config.cors_origins = {"https://other.test", "HTTPS://App.test/"}; }
};

std::string preflight(const std::string& headers, const std::string& path = "/v1/messages") {
  return "OPTIONS " + path + " HTTP/1.1\r\nAccess-Control-Request-Method: POST\r\n" + headers +
         "\r\n";
}

TEST_F(Cors, APreflightNeedsNoKeyButTheRequestDoes) {
  config.key = "secret";
  start();
  RawCaller caller = call();
  const RawResponse allowed = caller.ask(
      preflight(from_app + "Access-Control-Request-Headers: x-api-key,x-stainless-os\r\n"));
  EXPECT_EQ(allowed.status(), 204);
  EXPECT_EQ(allowed.header("Access-Control-Allow-Origin"), "https://app.test");
  EXPECT_EQ(allowed.header("Access-Control-Allow-Headers"), "x-api-key,x-stainless-os");
  EXPECT_THAT(allowed.header("Access-Control-Allow-Methods"), HasSubstr("POST"));
  EXPECT_EQ(caller.ask(preflight(from_app, "/none")).status(), 204);
  EXPECT_THAT(caller.ask(preflight(from_app + "Access-Control-Request-Headers: <b>\r\n")).head,
              Not(HasSubstr("<b>")));
  EXPECT_EQ(caller.ask(post(chat(), from_app + "Access-Control-Request-Method: POST\r\n")).status(),
            401);
  EXPECT_EQ(next_call().status, 401);  // No preflight was reported.
}

TEST_F(Cors, APageCanReadEveryResponse) {
  config.limits.body_bytes = 1000;
  start({DryRunReply().fail(Error(ErrorKind::rate_limit, "slow down"))});
  std::vector<std::pair<std::string, int>> requests{
      {post(chat(), from_app), 429},
      {post("{", from_app), 400},
      {post(std::string(1001, ' '), from_app), 413},
      {post("{}", "Content-Encoding: gzip\r\n" + from_app), 415},
      {get("/none", from_app), 404},
      {get("/v1/models", from_app), 200},
      {post_to("/v1/embeddings", R"({"input":"a"})", from_app), 200}};
  for (const WireDialect& dialect : wire_dialects) {
    requests.emplace_back(dialect.stream(from_app), 200);
    requests.emplace_back(dialect.whole(from_app), 200);
  }
  for (const auto& [request, status] : requests) {
    const RawResponse response = ask(request);
    EXPECT_EQ(response.status(), status) << request;
    EXPECT_EQ(response.header("Access-Control-Allow-Origin"), "https://app.test") << request;
    EXPECT_EQ(response.header("Vary"), "Origin");
    EXPECT_THAT(response.header("Access-Control-Expose-Headers"), HasSubstr("Retry-After"));
  }
}

TEST_F(Cors, NoOtherOriginRunsEvenWithTheKey) {
  config.key = "secret";
  start();
  const std::string key = "x-api-key: secret\r\n";
  for (const std::string origin :
       {"https://app.test.b.test", "http://app.test", "https://app.test:8443", "null",
        "http://localhost:3000", "https://app.test\r\nOrigin: https://b.test"}) {
    const std::string header = "Origin: " + origin + "\r\n";
    for (const std::string& request : {post(chat(), header + key), preflight(header)}) {
      const RawResponse response = ask(request);
      EXPECT_EQ(response.status(), 403) << origin;
      EXPECT_THAT(response.head, Not(HasSubstr("Access-Control")));
    }
  }
  EXPECT_EQ(backend->call_count(), 0U);
  const RawResponse of_no_page = ask(post(chat(), key));
  EXPECT_EQ(of_no_page.status(), 200);
  EXPECT_EQ(of_no_page.header("Vary"), "Origin");
}

TEST_F(Cors, WithoutAKeyTheHostMustStillBeLoopback) {
  start();
  EXPECT_THAT(ask(post(chat(), from_app + "Host: app.test\r\n")).message(), HasSubstr("Host"));
  EXPECT_EQ(ask(preflight(from_app + "Host: app.test\r\n")).status(), 403);
  EXPECT_EQ(ask(post(chat(), "Origin: http://localhost\r\n")).status(), 403);
  EXPECT_EQ(backend->call_count(), 0U);
}

TEST_F(Cors, IsOffUnlessAnOriginIsNamed) {
  config.cors_origins.clear();
  start();
  const std::string local = "Origin: http://localhost:3000\r\n";
  EXPECT_EQ(ask(preflight(local)).status(), 405);
  EXPECT_THAT(ask(post(chat(), local)).head, Not(ContainsPattern("Access-Control|Vary")));
}

TEST_F(Cors, ABadOriginIsRefusedAtTheStart) {
  config.cors_origins.emplace_back("*");
  EXPECT_THAT(error_of([this] { start(); }).what(), HasSubstr("the CORS origin \"*\""));
}

}  // namespace cochat::test::served_cors_tests
