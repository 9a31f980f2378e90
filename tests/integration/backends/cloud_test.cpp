// The clouds' own URLs are only compared as texts. No request goes to them.

#include "backends/http/cloud_account.hpp"
#include "backends/http/endpoint.hpp"
#include "base/base64.hpp"
#include "from_env.hpp"
#include "support/calls.hpp"

namespace cochat::test::clouds {

/// The request that a client would send, without its provider's token.
transport::Request request_of(ClientConfig config,
                              wire::Operation operation = wire::Operation::stream) {
  backends::settle_account(config);
  return backends::Endpoint(config, transport::ProxyRules(config.proxy))
      .chat(ChatRequest("m@1", {Message::user("Hi")}), {}, operation)
      .request;
}

std::string url_of(const ClientConfig& config) {
  const transport::Url url = request_of(config).target->url;
  return url.origin() + url.target();
}

ClientConfig keyed(Api api, Cloud cloud, std::string_view url = "") {
  ClientConfig config = ClientConfig::from_env_for(api, url, cloud);
  config.api_key = "key";
  return config;
}

TEST_F(FromEnv, EachCloudHasItsOwnUrl) {
  set("GOOGLE_CLOUD_PROJECT", "p");
  set("AWS_DEFAULT_REGION", "eu-west-1");
  set("ANTHROPIC_FOUNDRY_RESOURCE", "shop");
  for (const char* name : {"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"})
    set(name, "http://other.test");
  const auto expect_vertex = [](const std::string& region, const std::string& host) {
    const std::string origin = "https://" + host + ".googleapis.com";
    const std::string place = "/projects/p/locations/" + region;
    EXPECT_EQ(url_of(keyed(Api::gemini, Cloud::vertex)),
              origin + "/v1beta1" + place +
                  "/publishers/google/models/m@1:streamGenerateContent?alt=sse");
    EXPECT_EQ(url_of(keyed(Api::messages, Cloud::vertex)),
              origin + "/v1" + place + "/publishers/anthropic/models/m@1:streamRawPredict");
  };
  expect_vertex("global", "aiplatform");
  set("GOOGLE_CLOUD_LOCATION", "eu");
  expect_vertex("eu", "aiplatform.eu.rep");
  set("GOOGLE_CLOUD_LOCATION", "us-east5");
  expect_vertex("us-east5", "us-east5-aiplatform");
  EXPECT_EQ(url_of(keyed(Api::responses, Cloud::bedrock)),
            "https://bedrock-mantle.eu-west-1.api.aws/openai/v1/responses");
  EXPECT_EQ(url_of(keyed(Api::messages, Cloud::bedrock)),
            "https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages");
  EXPECT_EQ(url_of(keyed(Api::messages, Cloud::foundry)),
            "https://shop.services.ai.azure.com/anthropic/v1/messages");

  ClientConfig moved = keyed(Api::gemini, Cloud::vertex);
  moved.cloud_account.region = "europe-west4";
  EXPECT_THAT(url_of(moved), testing::StartsWith("https://europe-west4-aiplatform."));
}

TEST_F(FromEnv, ABaseUrlGetsAVersionOnlyIfItHasNone) {
  for (const auto& [given, root] : std::vector<std::pair<std::string, std::string>>{
           {"/", "/v1beta"},
           {"/v1", "/v1"},
           {"/vault", "/vault/v1beta"},
           {"/v1alpha/", "/v1alpha"},
           {"/v1beta/openai/", "/v1beta"},
           {"/v1/team/google", "/v1/team/google/v1beta"}}) {
    EXPECT_THAT(url_of(keyed(Api::gemini, Cloud::none, "http://a.test" + given)),
                testing::StartsWith("http://a.test" + root + "/models/"));
  }
  set("GOOGLE_CLOUD_PROJECT", "p");
  EXPECT_THAT(url_of(keyed(Api::gemini, Cloud::vertex, "http://a.test/v1/projects/q/locations/eu")),
              testing::StartsWith("http://a.test/v1/projects/q/locations/eu/publishers/"));
}

TEST_F(FromEnv, ClaudeOnVertexHasItsModelInThePathUnlessItCounts) {
  set("ANTHROPIC_VERTEX_PROJECT_ID", "p");
  const ClientConfig config = keyed(Api::messages, Cloud::vertex);
  for (const wire::Operation operation : {wire::Operation::complete, wire::Operation::count}) {
    const boost::json::object body = parse_json(request_of(config, operation).body).as_object();
    EXPECT_EQ(body.at("anthropic_version"), "vertex-2023-10-16");
    EXPECT_EQ(body.contains("model"), operation == wire::Operation::count);
  }
}

TEST_F(FromEnv, ChoosesACloudByItsVariableOrGooglesOwn) {
  const auto cloud_of = [](Api api) { return ClientConfig::from_env_for(api).cloud_account.cloud; };
  set("GOOGLE_GENAI_USE_VERTEXAI", "false");
  EXPECT_EQ(cloud_of(Api::gemini), Cloud::none);
  set("GOOGLE_GENAI_USE_ENTERPRISE", "True");
  EXPECT_EQ(cloud_of(Api::gemini), Cloud::vertex);
  EXPECT_EQ(cloud_of(Api::messages), Cloud::none);
  set("COCHAT_CLOUD", "None");
  EXPECT_EQ(cloud_of(Api::gemini), Cloud::none);
  set("COCHAT_CLOUD", "aws");
  EXPECT_THAT(error_of(ClientConfig::from_env).what(),
              HasSubstr("COCHAT_CLOUD: the cloud must be"));
}

TEST_F(FromEnv, WhatACloudLacksIsNamedAtOnce) {
  const auto fault = [](Api api, Cloud cloud) {
    asio::io_context io;
    return std::string(error_of([&] {
                         Client(io.get_executor(), ClientConfig::from_env_for(api, "", cloud));
                       }).what());
  };
  for (const char* name : {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"})
    set(name, "not for a cloud");
  EXPECT_THAT(fault(Api::chat_completions, Cloud::vertex),
              HasSubstr("set the api to gemini or messages"));
  EXPECT_THAT(fault(Api::gemini, Cloud::vertex), HasSubstr("GOOGLE_CLOUD_PROJECT"));
  EXPECT_THAT(fault(Api::responses, Cloud::bedrock), HasSubstr("AWS_REGION"));
  EXPECT_THAT(fault(Api::responses, Cloud::azure), HasSubstr("AZURE_OPENAI_ENDPOINT"));
  EXPECT_THAT(fault(Api::messages, Cloud::foundry), HasSubstr("ANTHROPIC_FOUNDRY_RESOURCE"));
  for (const char* name : {"GOOGLE_CLOUD_PROJECT", "AWS_REGION", "ANTHROPIC_FOUNDRY_RESOURCE"})
    set(name, "a");
  EXPECT_THAT(fault(Api::gemini, Cloud::vertex), HasSubstr("--key-command"));
  EXPECT_THAT(fault(Api::responses, Cloud::bedrock), HasSubstr("AWS_BEARER_TOKEN_BEDROCK"));
  EXPECT_THAT(fault(Api::messages, Cloud::foundry), HasSubstr("ANTHROPIC_FOUNDRY_API_KEY"));
  for (const char* name : {"GOOGLE_CLOUD_LOCATION", "AWS_REGION", "ANTHROPIC_FOUNDRY_RESOURCE"})
    set(name, "a.test/");
  for (const Cloud cloud : {Cloud::vertex, Cloud::bedrock, Cloud::foundry})
    EXPECT_THAT(fault(Api::messages, cloud), HasSubstr("letters, digits and hyphens"));
}

TEST_F(FromEnv, ACloudsCredentialStaysBehindWhenTheUrlChanges) {
  const ScriptServer server(answer_with("hi"));
  set("COCHAT_CLOUD", "bedrock");
  for (const char* name :
       {"AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK"})
    set(name, "aws");
  ClientConfig config = ClientConfig::from_env();
  config.base_url = server.url();
  ask(config);
  EXPECT_FALSE(server.requests().at(0).headers.contains("authorization"));

  ClientConfig by_hand;
  by_hand.cloud_account = config.cloud_account;
  EXPECT_THAT(error_of([&] { url_of(by_hand); }).what(), HasSubstr("a provider's own"));
  const ClientConfig given =
      ClientConfig::from_env_for(Api::messages, "https://api.anthropic.com/v1");
  EXPECT_THAT(error_of([&] { url_of(given); }).what(), HasSubstr("a provider's own"));
}

CloudAccount aws_account() {
  CloudAccount account;
  account.cloud = Cloud::bedrock;
  account.region = "eu-west-1";
  account.access_key_id = "ID";
  account.secret_access_key = "secret";
  account.session_token = "a/b+c=";
  return account;
}

// The signature was worked out with Python's hmac.
TEST(Bedrock, AShortTermKeyIsAPresignedUrl) {
  using namespace std::chrono;
  const std::string key =
      backends::bedrock_key(aws_account(), sys_days(2026y / 1 / 2) + 3h + 4min + 5s);
  ASSERT_THAT(key, testing::StartsWith("bedrock-api-key-"));
  EXPECT_EQ(from_base64(key.substr(16)),
            "bedrock.amazonaws.com/?Action=CallWithBearerToken&X-Amz-Algorithm=AWS4-HMAC-SHA256"
            "&X-Amz-Credential=ID%2F20260102%2Feu-west-1%2Fbedrock%2Faws4_request"
            "&X-Amz-Date=20260102T030405Z&X-Amz-Expires=3600&X-Amz-Security-Token=a%2Fb%2Bc%3D"
            "&X-Amz-SignedHeaders=host&X-Amz-Signature="
            "9092ba055cf9917df0077e4faf5f767f333f967a596d1c7a7d9849b1fbf02947&Version=1");
}

TEST(Bedrock, ARefusalShowsNeitherTheKeyNorItsSessionToken) {
  const ScriptServer server([](Exchange& exchange) {
    const std::string key = exchange.request.headers.at("authorization").substr(7);
    exchange.respond(403, key + " is " + from_base64(key.substr(16)));
  });
  ClientConfig config = server.config();
  config.cloud_account = aws_account();
  config.cloud_account.endpoint = config.base_url;
  config.cloud_account.session_token = "IQoJb3JpZ2lu/X2Vj+EXAMPLE==";
  EXPECT_THAT(failure_of(config).what(),
              testing::AllOf(HasSubstr("[REDACTED] is"), testing::Not(HasSubstr("EXAMPLE"))));
}

}  // namespace cochat::test::clouds
