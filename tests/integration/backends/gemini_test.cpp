#include "support/gemini.hpp"

#include "from_env.hpp"
#include "support/calls.hpp"

namespace cochat::test::gemini_calls {

ClientConfig gemini_at(const ScriptServer& server, Cloud cloud = Cloud::none) {
  ClientConfig config = server.config();
  config.api = Api::gemini;
  config.api_key = "key";
  config.cloud_account.cloud = cloud;
  config.cloud_account.endpoint = config.base_url;
  config.cloud_account.project = "p";
  return config;
}

void refuse(Exchange& exchange, const std::string& message) {
  exchange.respond(
      400, R"({"error":{"code":400,"status":"INVALID_ARGUMENT","message":")" + message + "\"}}");
}

TEST_F(FromEnv, GeminiHasItsOwnUrlAndKeys) {
  const auto whom = [](std::string_view url = "") {
    const ClientConfig config = ClientConfig::from_env_for(Api::gemini, url);
    return config.base_url + ' ' + config.api_key;
  };
  const std::string google = "https://generativelanguage.googleapis.com/v1beta";
  set("OPENAI_BASE_URL", "http://other.test/v1");
  set("OPENAI_API_KEY", "openai");
  EXPECT_EQ(whom(), google + ' ');
  EXPECT_EQ(whom(google), google + ' ');
  set("GOOGLE_GEMINI_BASE_URL", "http://a.test");
  EXPECT_EQ(whom(), "http://a.test ");
  for (const char* name : {"GEMINI_API_KEY", "GOOGLE_API_KEY"}) {
    set(name, name);
    EXPECT_EQ(whom(), std::string("http://a.test ") + name);
  }
}

TEST(Gemini, AdaptsToAnOlderModelForGoodAndToForeignSignaturesForOneCall) {
  const ScriptServer server([](Exchange& exchange) {
    const auto has = [&](std::string_view words) {
      return exchange.request.body.find(words) != std::string::npos;
    };
    if (has("thinkingLevel"))
      return refuse(exchange, "Thinking level is not supported for this model.");
    if (has("foreign")) return refuse(exchange, "Corrupted thought signature.");
    exchange.respond(200,
                     gemini_saying(R"({"functionCall":{"name":"f"},"thoughtSignature":"own"})"));
  });
  asio::io_context io;
  const Client client(io.get_executor(), gemini_at(server));
  ChatRequest chat = question();
  chat.reasoning_effort = "medium";
  for (const char* signature : {"foreign", "own"}) {
    chat.messages.resize(1);
    Message step = run(io, collect(client.stream(chat))).to_message();
    step.turn.items.at(0).native["thoughtSignature"] = signature;
    chat.messages.insert(chat.messages.end(), {step, Message::tool(step.tool_calls.at(0).id, "")});
    run(io, collect(client.stream(chat)));
  }
  const std::vector<SeenRequest> seen = server.requests();
  ASSERT_EQ(seen.size(), 6U);
  EXPECT_THAT(seen[1].body, HasSubstr(R"("thinkingBudget":8192)"));
  EXPECT_THAT(seen[3].body, HasSubstr("skip_thought_signature_validator"));
  EXPECT_THAT(seen[5].body, HasSubstr(R"("thoughtSignature":"own")"));
}

TEST(Gemini, ALoopKeepsAnAnswerThatIsOnlyAPicture) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(200,
                     gemini_saying(R"({"inlineData":{"mimeType":"image/png","data":"AAAA"}})"));
  });
  asio::io_context io;
  const Client client(io.get_executor(), gemini_at(server, Cloud::vertex));
  const auto chat = std::make_shared<ChatRequest>("publishers/google/models/m",
                                                  std::vector{Message::user("Draw")});
  EXPECT_EQ(run(io, collect(run_tools(client, chat, {}))).reason, LoopEnd::answered);
  EXPECT_EQ(chat->messages.back().turn.items.at(0).name, "image/png");
  EXPECT_THAT(server.requests().at(0).target, HasSubstr("/global/publishers/google/models/m:"));
}

TEST(Gemini, ABadKeyIsNamedThoughItGetsA400) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(400,
                     R"({"error":{"message":"No.","details":[{"reason":"API_KEY_INVALID"}]}})");
  });
  const Error error = failure_of(gemini_at(server));
  EXPECT_EQ(error.kind(), ErrorKind::authentication);
  EXPECT_THAT(error.what(), HasSubstr("GEMINI_API_KEY"));
  EXPECT_EQ(server.requests().at(0).headers.at("x-goog-api-key"), "key");
}

TEST(Gemini, ListsEveryPageOfModelsButNotForEver) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 2)
      return exchange.respond(200,
                              R"({"publisherModels":[{"name":"publishers/google/models/b"}]})");
    exchange.respond(200, R"({"models":[{"name":"models/a"}],"nextPageToken":"x+y="})");
  });
  asio::io_context io;
  const std::vector<ModelInfo> models =
      run(io, Client(io.get_executor(), gemini_at(server, Cloud::vertex)).list_models());
  EXPECT_EQ(models.at(0).id + models.at(1).id, "ab");
  EXPECT_EQ(server.requests().at(1).target, "/v1/publishers/google/models?pageToken=x%2By%3D");
  const Client client(io.get_executor(), gemini_at(server));
  EXPECT_THAT(error_of(io, client.list_models()).what(), HasSubstr("no end"));
}

TEST(Gemini, EmbedsAsManyTextsAtOnceAsTheModelTakes) {
  const ScriptServer server([](Exchange& exchange) {
    const boost::json::object body = parse_json(exchange.request.body).as_object();
    const boost::json::value vector =
        parse_json(R"({"values":[1],"statistics":{"token_count":2}})");
    boost::json::object reply;
    if (body.contains("content")) reply["embedding"] = vector;
    if (body.contains("requests"))
      reply["embeddings"] = boost::json::array(body.at("requests").as_array().size(), vector);
    if (body.contains("instances"))
      reply["predictions"] = boost::json::array(body.at("instances").as_array().size(),
                                                boost::json::object{{"embeddings", vector}});
    exchange.respond(200, to_json(boost::json::value(reply)));
  });
  asio::io_context io;
  const auto embed = [&](Cloud cloud, const std::string& model, std::size_t count) {
    EmbedRequest request(model, std::vector<std::string>(count, "a"));
    request.batch_size = 1000;
    request.dimensions = 1;
    request.extra["taskType"] = "T";
    const std::size_t before = server.requests().size();
    const Embeddings result =
        run(io, Client(io.get_executor(), gemini_at(server, cloud)).embed(request));
    EXPECT_EQ(result.vectors.size(), count);
    const SeenRequest last = server.requests().back();
    return std::to_string(server.requests().size() - before) +
           last.target.substr(last.target.rfind('/')) + last.body +
           std::to_string(result.usage.value_or(Usage(0, 0)).prompt_tokens.value());
  };
  EXPECT_EQ(
      embed(Cloud::none, "models/e", 101),
      R"(2/e:batchEmbedContents{"requests":[{"taskType":"T","outputDimensionality":1,"model":"models/e","content":{"parts":[{"text":"a"}]}}]}0)");
  EXPECT_EQ(
      embed(Cloud::vertex, "gemini-embedding-001", 3),
      R"(3/gemini-embedding-001:predict{"instances":[{"task_type":"T","content":"a"}],"parameters":{"outputDimensionality":1}}6)");
  EXPECT_THAT(embed(Cloud::vertex, "text-embedding-005", 3),
              testing::StartsWith("1/text-embedding-005:predict"));
  EXPECT_THAT(embed(Cloud::vertex, "gemini-embedding-2", 2),
              testing::StartsWith("2/gemini-embedding-2:embedContent"));
}

TEST(Gemini, CountsTheWholeRequestInTheFormOfItsService) {
  const ScriptServer server(
      [](Exchange& exchange) { exchange.respond(200, R"({"totalTokens":7})"); });
  asio::io_context io;
  ChatRequest request("m", {Message::user("Hi")});
  request.tool_choice = ToolChoice::required;
  for (const Cloud cloud : {Cloud::none, Cloud::vertex})
    EXPECT_EQ(run(io, Client(io.get_executor(), gemini_at(server, cloud)).count_tokens(request)),
              7);
  EXPECT_EQ(parse_json(server.requests().at(0).body).at_pointer("/generateContentRequest/model"),
            "models/m");
  EXPECT_EQ(server.requests().at(1).body,
            R"({"contents":[{"role":"user","parts":[{"text":"Hi"}]}]})");
}

}  // namespace cochat::test::gemini_calls
