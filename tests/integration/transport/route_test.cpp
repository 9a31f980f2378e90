#include "support/calls.hpp"
#include "transport/net/proxy_rules.hpp"

namespace cochat::test::routing {

class Tls : public testing::Test {
 protected:
  ClientConfig trusting(const ScriptServer& server) const {
    ClientConfig config = server.config();
    config.tls.ca_file = certificates.ca_file();
    return config;
  }

  const Certificates certificates;
};

TEST_F(Tls, CarriesLargeBodiesBothWaysAndResumesSessions) {
  const std::string large(300'000, 'x');
  const ScriptServer server(answer_with(large), certificates.server());
  ClientConfig config = trusting(server);
  config.pool.max_idle = 0;
  asio::io_context io;
  const Client client(io.get_executor(), config);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(run(io, client.complete(question(large))).text(), large);
  EXPECT_THAT(server.requests()[0].body, HasSubstr(large));
  EXPECT_EQ(server.resumed_sessions(), 2U);
}

TEST_F(Tls, RefusesAnUntrustedCertificateAndAWrongName) {
  const ScriptServer server(answer_with("hi"), certificates.server({"localhost"}));
  const Error wrong_address = failure_of(trusting(server));
  EXPECT_EQ(wrong_address.kind(), ErrorKind::tls);
  EXPECT_THAT(wrong_address.what(), HasSubstr("mismatch"));

  ClientConfig config = trusting(server);
  config.resolver = resolving_to({"127.0.0.1"});
  config.base_url = "https://other.test:" + std::to_string(server.port());
  EXPECT_THAT(failure_of(config).what(), HasSubstr("hostname mismatch"));
  config.base_url = "https://localhost:" + std::to_string(server.port());
  EXPECT_EQ(ask(config), "hi");
  config.tls.ca_file.clear();
  EXPECT_THAT(failure_of(config).what(), HasSubstr("--ca-file"));
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(Tls, ShowsAClientCertificate) {
  ServerTls demanding = certificates.server();
  demanding.client_ca_file = certificates.ca_file();
  const ScriptServer server(answer_with("hi"), demanding);
  ClientConfig config = trusting(server);
  EXPECT_THAT(failure_of(config).kind(), testing::AnyOf(ErrorKind::tls, ErrorKind::connection));
  config.tls = certificates.client();
  EXPECT_EQ(ask(config), "hi");
  config.tls.key_file = "/no/such/key";
  EXPECT_THAT(failure_of(config).what(), HasSubstr("\"/no/such/key\": No such file"));
}

ScriptServer::Script redirect_to(std::string location) {
  return [location = std::move(location)](Exchange& exchange) {
    exchange.respond(307, "moved", {{"Location", location}});
  };
}

TEST_F(Tls, ARedirectToPlainHttpIsRefused) {
  const ScriptServer plain(answer_with("hi"));
  const ScriptServer secure(redirect_to(plain.url()), certificates.server());
  EXPECT_THAT(failure_of(trusting(secure)).what(), HasSubstr("from https to http"));
  EXPECT_EQ(plain.connections(), 0U);
}

TEST(Redirect, KeepsTheBodyButLeavesCredentialsWithTheirOrigin) {
  const ScriptServer away(answer_with("hi"));
  const ScriptServer home([&](Exchange& exchange) {
    if (exchange.number == 1) return exchange.respond(308, "", {{"Location", "../next?a=1"}});
    redirect_to(away.url())(exchange);
  });
  ClientConfig config = home.config();
  config.api_key = "key";
  config.headers = {{"X-Custom", "secret"}};
  EXPECT_EQ(ask(config), "hi");
  const SeenRequest second = home.requests().at(1);
  EXPECT_EQ(second.target, "/v1/next?a=1");
  EXPECT_EQ(second.headers.at("authorization"), "Bearer key");
  const SeenRequest third = away.requests().at(0);
  EXPECT_EQ(third.body, second.body);
  EXPECT_FALSE(third.headers.contains("authorization") || third.headers.contains("x-custom"));
}

TEST(Redirect, StopsAfterFiveAndOtherKindsAreNotFollowed) {
  const ScriptServer looping(redirect_to("/again"));
  EXPECT_THAT(failure_of(looping.config()).what(), HasSubstr("more than 5 times"));
  EXPECT_EQ(looping.requests().size(), 6U);
  const ScriptServer moved(
      [](Exchange& exchange) { exchange.respond(301, "", {{"Location", "/b"}}); });
  EXPECT_THAT(failure_of(moved.config()).what(), HasSubstr("check the base URL"));
}

TEST(Proxy, GetsTheWholeUrlAndItsOwnCredentials) {
  const ScriptServer proxy(answer_with("hi"));
  ClientConfig config;
  config.base_url = "http://127.0.0.1:1/v1";
  config.proxy.url = "me:p%40ss@127.0.0.1:" + std::to_string(proxy.port());
  EXPECT_EQ(ask(config), "hi");
  const SeenRequest seen = proxy.requests().at(0);
  EXPECT_EQ(seen.target, "http://127.0.0.1:1/v1/chat/completions");
  EXPECT_EQ(seen.headers.at("proxy-authorization"), "Basic bWU6cEBzcw==");
}

TEST(Proxy, ARefusedTunnelIsNamedAndSeesNoKey) {
  const ScriptServer proxy([](Exchange& exchange) { exchange.respond(407, ""); });
  ClientConfig config;
  config.base_url = "https://127.0.0.1:1/v1";
  config.api_key = "key";
  config.proxy.url = proxy.url();
  const Error error = failure_of(config);
  EXPECT_EQ(error.kind(), ErrorKind::connection);
  EXPECT_THAT(error.what(), HasSubstr("user and password"));
  ASSERT_EQ(proxy.requests().size(), 1U);
  EXPECT_EQ(proxy.requests()[0].method + ' ' + proxy.requests()[0].target, "CONNECT 127.0.0.1:1");
  EXPECT_FALSE(proxy.requests()[0].headers.contains("authorization"));
}

TEST(Proxy, IsChosenByTheSchemeAndItsExceptions) {
  ProxyConfig config;
  config.https = "http://secure.test:1";
  config.http = "socks5://plain.test:2";
  config.no_proxy = "Inner.test, .corp.test,10.0.0.0/8 ,[fd00::1],port.test:8443";
  const transport::ProxyRules rules(config);
  const auto proxy_for = [&](const char* url) {
    return rules.proxy_for(transport::parse_url(url, ""));
  };
  for (const char* direct : {"https://localhost", "http://127.9.9.9", "https://[::1]",
                             "https://INNER.test", "https://a.inner.test", "https://corp.test",
                             "https://10.2.3.4", "https://[fd00::1]", "https://port.test:8443"}) {
    EXPECT_FALSE(proxy_for(direct)) << direct;
  }
  for (const char* proxied : {"https://winner.test", "https://11.0.0.1", "https://port.test"}) {
    EXPECT_EQ(proxy_for(proxied).value().host, "secure.test") << proxied;
  }
  EXPECT_THAT(error_of([&] { proxy_for("http://a.test"); }).what(), HasSubstr("socks5://"));
}

TEST(Url, LosesItsCredentialsButNotAGatewaysSignature) {
  transport::Url url = transport::parse_url(
      "http://me:pw@host/?api-key=1&v=2&Secret=3&sig=4&auth=5&X-Signature=6&token=7", "");
  url.remove_credentials();
  EXPECT_EQ(url.query, "v=2&sig=4&X-Signature=6");
  EXPECT_EQ(url.basic_credentials(), "");
}

}  // namespace cochat::test::routing
