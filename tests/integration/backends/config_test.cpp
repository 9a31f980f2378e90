#include "backends/http/endpoint.hpp"
#include "from_env.hpp"
#include "support/calls.hpp"
#include "support/patterns.hpp"

namespace cochat::test::configuring {

transport::Request request_to(const std::string& url, ClientConfig config = {}) {
  config.base_url = url;
  ChatRequest request("my model", {});
  request.max_tokens = 1;
  const transport::ProxyRules proxies(config.proxy);
  return backends::Endpoint(config, proxies)
      .chat(std::move(request), {}, wire::Operation::stream)
      .request;
}

TEST(Config, TheBaseUrlWorksInEveryForm) {
  for (const auto& [given, used] : std::vector<std::pair<std::string, std::string>>{
           {"http://a.test/v1", "http://a.test/v1/chat/completions"},
           {" HTTP://A.test:80/v1/ \n", "http://a.test/v1/chat/completions"},
           {"https://a.test/v1/chat/completions/", "https://a.test/v1/chat/completions"},
           {"http://a.test:81?x=1#y", "http://a.test:81/chat/completions?x=1"},
           {"http://[::1]:8080/v1", "http://[::1]:8080/v1/chat/completions"}}) {
    const transport::Url url = request_to(given).target->url;
    EXPECT_EQ(url.origin() + url.target(), used);
  }
}

TEST(Config, ABadUrlSaysWhatToFixAndShowsNoPassword) {
  for (const auto& [url, advice] : std::vector<std::pair<std::string, std::string>>{
           {"localhost:8080", "http:// or https://"},
           {"ftp://me:hunter2@a.test", "http:// or https://"},
           {"", "http:// or https://"},
           {"http:///v1", "no host"},
           {"http://a.test:99999", "port"},
           {"http://me:hunter2 x@a.test", "character"}}) {
    const Error error = error_of([text = url] { request_to(text); });
    EXPECT_EQ(error.kind(), ErrorKind::invalid_request);
    EXPECT_THAT(error.what(),
                testing::AllOf(HasSubstr(advice), testing::Not(HasSubstr("hunter2"))));
  }
}

TEST(Config, TheTokenLimitsNameFollowsTheHostOrTheSetting) {
  EXPECT_THAT(request_to("https://api.openai.com/v1").body, HasSubstr("max_completion_tokens"));
  EXPECT_THAT(request_to("https://x.openai.azure.com/openai/v1").body,
              HasSubstr("max_completion_tokens"));
  EXPECT_THAT(request_to("https://notopenai.com/v1").body, HasSubstr("max_tokens"));
  ClientConfig config;
  config.token_limit_name = TokenLimitName::max_tokens;
  EXPECT_THAT(request_to("https://api.openai.com/v1", config).body, HasSubstr("max_tokens"));
}

TEST(Config, HeadersComeFromTheSettingsAndThenTheCall) {
  const ScriptServer server(answer_with("hi"));
  ClientConfig config = server.config();
  ask(config);
  EXPECT_FALSE(server.requests()[0].headers.contains("authorization"));
  config.api_key = " key\n";
  config.organization = "org";
  config.project = "proj";
  config.headers = {{"X-A", "client"}, {"X-B", "client"}};
  CallOptions options;
  options.headers = {{"x-b", "call"}};
  ask(config, options);
  using testing::Pair;
  EXPECT_THAT(server.requests()[1].headers,
              testing::IsSupersetOf(
                  {Pair("authorization", "Bearer key"), Pair("openai-organization", "org"),
                   Pair("openai-project", "proj"), Pair("x-a", "client"), Pair("x-b", "call")}));
  EXPECT_THAT(server.requests()[1].headers.at("user-agent"), testing::StartsWith("cochat/"));
}

TEST(Config, AHeaderOrKeyThatCouldChangeTheRequestIsRefusedUnsent) {
  const ScriptServer server(answer_with("hi"));
  for (const auto& header :
       Headers{{"X", "a\r\nY: b"}, {"X Y", "a"}, {"", "a"}, {"content-length", "0"}}) {
    CallOptions options;
    options.headers = {header};
    EXPECT_EQ(failure_of(server.config(), options).kind(), ErrorKind::invalid_request);
  }
  ClientConfig config = server.config();
  config.api_key = "one\ntwo";
  EXPECT_THAT(failure_of(config).what(), HasSubstr("API key"));
  EXPECT_EQ(server.connections(), 0U);
}

TEST(Config, AProvidedKeyIsFetchedForEachAttemptAndNeverShown) {
  const ScriptServer server([](Exchange& exchange) {
    const std::string key = exchange.request.headers.at("authorization").substr(7);
    exchange.respond(exchange.number == 1 ? 500 : 401, "bad key " + key, {{"retry-after-ms", "0"}});
  });
  ClientConfig config = server.config();
  config.max_retries = 1;
  int fetched = 0;
  config.api_key_provider = [&]() -> asio::awaitable<std::string> {
    if (++fetched > 2) throw std::runtime_error("no login");
    co_return "token" + std::to_string(fetched);
  };
  EXPECT_THAT(failure_of(config).what(), HasSubstr("bad key [REDACTED]"));
  EXPECT_EQ(server.requests().at(1).headers.at("authorization"), "Bearer token2");
  EXPECT_STREQ(failure_of(config).what(), "the key provider failed: no login");
  config.api_key_provider = [&]() -> asio::awaitable<std::string> {
    if (++fetched > 0) throw Error(ErrorKind::connection, "no login service");
    co_return "";
  };
  fetched = 0;
  EXPECT_TRUE(failure_of(config).details().is_local);
  EXPECT_EQ(fetched, 1);
}

TEST(Config, ACallWithItsOwnKeyCarriesNothingOfTheClientsAccount) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(400, "door-0123456789"); });
  ClientConfig config = server.config();
  config.base_url = server.url().insert(7, "me:operator@") + "?key=operator&v=1";
  config.api_key = config.bearer_token = config.organization = config.project = "operator";
  config.headers = {{"x-goog-api-key", "operator"}, {"X-Auth", "operator"}, {"X-Title", "desk"}};
  config.secret_headers = {{"X-Door", "door-0123456789"}};
  std::array<CallOptions, 4> calls;
  calls[0].api_key = "tenant";
  calls[1].api_key = "";
  calls[2].headers = {{"Authorization", "Bearer tenant"}};
  calls[3].headers = {{"x-api-key", "tenant"}, {"OpenAI-Organization", "tenant"}};
  asio::io_context io;
  for (const Api api : {Api::chat_completions, Api::responses, Api::messages}) {
    config.api = api;
    const Client client(io.get_executor(), config);
    for (const CallOptions& options : calls) {
      EXPECT_STREQ(error_of(io, client.complete(question(), options)).what(),
                   "HTTP 400: [REDACTED]");
      error_of(io, client.list_models(options));
      api == Api::messages ? error_of(io, client.count_tokens(question(), options))
                           : error_of(io, client.embed(EmbedRequest({"a"}), options));
    }
  }
  ASSERT_EQ(server.requests().size(), 36U);
  for (const SeenRequest& seen : server.requests()) {
    EXPECT_THAT(seen.target + testing::PrintToString(seen.headers),
                testing::AllOf(HasSubstr("?v=1"), HasSubstr("desk"), HasSubstr("door-0123456789"),
                               testing::Not(ContainsPattern("operator|Basic"))));
  }
  EXPECT_EQ(server.requests().back().headers.at("openai-organization"), "tenant");
}

TEST_F(FromEnv, GivesNoProvidersKeyToTheOther) {
  const auto whom = [](std::string_view url = "") {
    const ClientConfig config = ClientConfig::from_env_for(Api::messages, url);
    return config.base_url + ' ' + config.api_key + config.bearer_token;
  };
  set("OPENAI_BASE_URL", "");
  set("OPENAI_API_KEY", "openai");
  EXPECT_EQ(whom(), "https://api.anthropic.com/v1 ");
  EXPECT_EQ(whom("https://api.anthropic.com"), "https://api.anthropic.com ");
  EXPECT_EQ(whom("http://a.test"), "http://a.test openai");
  set("ANTHROPIC_BASE_URL", "http://b.test/");
  EXPECT_EQ(whom(), "http://b.test/v1 ");
  for (const char* name : {"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"}) {
    set(name, name);
    set("ANTHROPIC_BASE_URL", "http://b.test/");
    EXPECT_EQ(whom(), std::string("http://b.test/v1 ") + name);
    set("ANTHROPIC_BASE_URL", "");
    for (const std::string url : {"http://c.test", "https://api.anthropic.com.c.test"}) {
      set("OPENAI_BASE_URL", url);
      EXPECT_EQ(whom(), url + " openai");
    }
  }
  set("COCHAT_API", "responses");
  EXPECT_EQ(ClientConfig::from_env().api_key, "openai");
  set("COCHAT_API", "other");
  EXPECT_THAT(error_of(ClientConfig::from_env).what(), HasSubstr("COCHAT_API"));
}

TEST_F(FromEnv, SendsAnthropicsTokenAsABearerAndNeverShowsIt) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(401, "bad: s3cr3t-t0ken"); });
  set("ANTHROPIC_BASE_URL", server.url());
  set("ANTHROPIC_AUTH_TOKEN", "s3cr3t-t0ken");
  EXPECT_STREQ(failure_of(ClientConfig::from_env_for(Api::messages)).what(),
               "HTTP 401: bad: [REDACTED] (check the key in ANTHROPIC_AUTH_TOKEN)");
  EXPECT_EQ(server.requests().at(0).headers.at("authorization"), "Bearer s3cr3t-t0ken");
  EXPECT_FALSE(server.requests().at(0).headers.contains("x-api-key"));
}

TEST_F(FromEnv, ReadsEveryVariable) {
  for (const char* name : {"OPENAI_API_KEY", "OPENAI_MODEL", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID",
                           "SSL_CERT_FILE", "HTTPS_PROXY", "http_proxy", "NO_PROXY"}) {
    set(name, name);
  }
  set("SSL_CERT_DIR", "folder");
  set("COCHAT_EXTRA_BODY", R"({"top_k":1})");
  const ClientConfig config = ClientConfig::from_env();
  EXPECT_THAT((std::vector{config.api_key, config.model, config.organization, config.project,
                           config.tls.ca_file, config.proxy.https, config.proxy.http,
                           config.proxy.no_proxy}),
              ElementsAre("OPENAI_API_KEY", "OPENAI_MODEL", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID",
                          "SSL_CERT_FILE", "HTTPS_PROXY", "http_proxy", "NO_PROXY"));
  EXPECT_EQ(config.tls.ca_directory, "folder");
  EXPECT_EQ(config.extra_body.at("top_k"), 1);
  for (const char* bad : {"[1]", "{"}) {
    set("COCHAT_EXTRA_BODY", bad);
    EXPECT_THAT(error_of(ClientConfig::from_env).what(), HasSubstr("COCHAT_EXTRA_BODY"));
  }
}

TEST_F(FromEnv, SelectsAzureWithAKeyOrAToken) {
  const ScriptServer server(answer_with("hi"));
  set("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:" + std::to_string(server.port()) + '/');
  set("OPENAI_BASE_URL", "");

  set("OPENAI_API_VERSION", "2024-10-21");
  set("OPENAI_API_KEY", "not for Azure");
  set("AZURE_OPENAI_API_KEY", "key");
  ASSERT_THAT(ClientConfig::from_env().base_url, HasSubstr("127.0.0.1"));
  EXPECT_THAT(failure_of(ClientConfig::from_env()).what(), HasSubstr("deployment"));
  set("OPENAI_MODEL", "my/model");
  ask(ClientConfig::from_env());
  set("AZURE_OPENAI_AD_TOKEN", "token");
  ask(ClientConfig::from_env());

  const std::vector<SeenRequest> seen = server.requests();
  EXPECT_EQ(seen.at(0).target,
            "/openai/deployments/my%2Fmodel/chat/completions?api-version=2024-10-21");
  EXPECT_EQ(seen[0].headers.at("api-key"), "key");
  EXPECT_FALSE(seen[0].headers.contains("authorization") || seen.at(1).headers.contains("api-key"));
  EXPECT_EQ(seen[1].headers.at("authorization"), "Bearer token");
}

TEST_F(FromEnv, AzureNeedsNoVersion) {
  set("OPENAI_BASE_URL", "");
  for (const char* url : {"http://a.test", "http://a.test/openai/", "http://a.test/openai/v1/"}) {
    set("AZURE_OPENAI_ENDPOINT", url);
    EXPECT_EQ(request_to(url, ClientConfig::from_env()).target->url.target(),
              "/openai/v1/chat/completions");
  }
}

TEST_F(FromEnv, AzuresSecretsGoOnlyToItsEndpointOrItsHosts) {
  set("OPENAI_BASE_URL", "");
  set("OPENAI_API_KEY", "other");
  set("OPENAI_API_VERSION", "2024-10-21");
  set("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:1");
  const ScriptServer server(answer_with("hi"));
  for (const char* name : {"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"}) {
    set(name, name);
    ask(ClientConfig::from_env_for(Api::chat_completions, server.url()));
    const SeenRequest seen = server.requests().back();
    EXPECT_EQ(seen.target, "/v1/chat/completions");
    EXPECT_EQ(seen.headers.at("authorization"), "Bearer other");
    EXPECT_FALSE(seen.headers.contains("api-key"));
  }
  for (const std::string host : {"a.openai.azure.com", "a.cloudapp.azure.com"}) {
    const ClientConfig config =
        ClientConfig::from_env_for(Api::chat_completions, "https://" + host);
    EXPECT_EQ(config.cloud_account.bearer_token.empty(), host != "a.openai.azure.com");
  }
  ClientConfig moved = ClientConfig::from_env();
  moved.base_url = server.url();
  ask(moved);
  EXPECT_EQ(server.requests().back().target, "/v1/chat/completions");
  EXPECT_THAT(testing::PrintToString(server.requests().back().headers),
              testing::Not(ContainsPattern("AZURE|other")));
}

TEST_F(FromEnv, AKeyThatIsSetInCodeReplacesAzures) {
  const ScriptServer server(answer_with("hi"));
  set("OPENAI_BASE_URL", "");
  set("AZURE_OPENAI_ENDPOINT", server.url());
  set("AZURE_OPENAI_AD_TOKEN", "token");
  ClientConfig config = ClientConfig::from_env();
  config.api_key = "own";
  ask(config);
  EXPECT_EQ(server.requests().at(0).headers.at("api-key"), "own");
  EXPECT_FALSE(server.requests().at(0).headers.contains("authorization"));
}

TEST_F(FromEnv, AllProxyCountsLastAndOnlyIfItIsHttp) {
  set("ALL_PROXY", "http://all.test");
  set("HTTP_PROXY", "http://own.test");
  const ProxyConfig proxy = ClientConfig::from_env().proxy;
  EXPECT_EQ(proxy.https + ' ' + proxy.http, "http://all.test http://own.test");
  set("ALL_PROXY", "socks5://all.test");
  EXPECT_EQ(ClientConfig::from_env().proxy.https, "");
}

}  // namespace cochat::test::configuring
