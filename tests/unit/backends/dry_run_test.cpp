#include <cochat/dry_run.hpp>
#include <cochat/json.hpp>
#include <numeric>
#include <random>
#include <thread>

#include "backends/dry_run/words.hpp"
#include "support/scripted.hpp"

namespace cochat::test::dry_run_test {

using testing::EndsWith;
using testing::HasSubstr;
using DryRun = Scripted;

TEST_F(DryRun, SaysThatNoModelAnswersAndAlwaysTheSame) {
  const ChatCompletion first = answer(asking("Hello there"));
  EXPECT_EQ(first.text(), "This is a dry run, so no model is answering. You said: Hello there");
  EXPECT_EQ(first.finish_reason(), FinishReason::stop);
  EXPECT_EQ(first.model, "m");
  EXPECT_EQ(first.usage, Usage(2, 14));
  EXPECT_EQ(answer(asking("Hello there")), first);
}

TEST_F(DryRun, ListsTheModelThatAnswersARequestWithNone) {
  const std::vector<ModelInfo> models = run(io, client.list_models());
  ASSERT_EQ(models.size(), 1U);
  EXPECT_EQ(answer(ChatRequest("", {Message::user("Hi")})).model, models[0].id);
}

TEST_F(DryRun, HonoursChoicesAndTheTokenLimit) {
  ChatRequest request = asking("Hi");
  request.n = 3;
  request.max_tokens = 2;
  request.logprobs = true;
  const ChatCompletion completion = answer(request);
  ASSERT_EQ(completion.choices.size(), 3U);
  EXPECT_EQ(completion.choices[2].message.content, "This is");
  EXPECT_EQ(completion.choices[2].finish_reason, FinishReason::length);
  EXPECT_EQ(completion.choices[2].logprobs.content.size(), 2U);
  EXPECT_EQ(completion.usage, Usage(1, 6));
  request.n = 0;
  EXPECT_EQ(error_of(io, client.complete(request)).details().param, "n");
}

TEST_F(DryRun, HonoursStopAndReasoningEffort) {
  ChatRequest request = asking("Hi");
  request.stop = {"model", ","};
  request.reasoning_effort = "low";
  const ChatCompletion completion = answer(request);
  EXPECT_EQ(completion.text(), "This is a dry run");
  EXPECT_THAT(completion.reasoning(), HasSubstr("think"));
  EXPECT_EQ(completion.usage->reasoning_tokens, 10);
}

TEST_F(DryRun, QuotesOnlyTheStartOfALongMessage) {
  std::string text = "a";
  for (int i = 0; i < 1000; ++i) text += "é";
  EXPECT_THAT(answer(asking(text)).text(), EndsWith(text.substr(0, 399) + "..."));
}

TEST_F(DryRun, CallsTheToolsThatAreNamedOrDemanded) {
  ChatRequest request = asking(R"(find cats; then findings and add {"a": 2} now)");
  const boost::json::value schema = parse_json(R"({"properties": {"q": {"type": "string"}}})");
  request.tools = {{"find", "", schema.as_object()}, {"add", "", {}}, {"then_", "", {}}};
  const ChatCompletion both = answer(request);
  EXPECT_THAT(both.choices[0].message.tool_calls,
              testing::ElementsAre(ToolCall("call_1_0", "find", R"({"q":"cats"})"),
                                   ToolCall("call_1_1", "add", R"({"a":2})")));
  EXPECT_EQ(both.finish_reason(), FinishReason::tool_calls);
  request.parallel_tool_calls = false;
  EXPECT_EQ(answer(request).tool_calls().size(), 1U);
  request.tool_choice = ToolChoice::none;
  EXPECT_TRUE(answer(request).tool_calls().empty());
  request.tool_choice = ToolChoice::function("then_");
  EXPECT_EQ(answer(request).tool_calls()[0].name, "then_");
  request.messages.push_back(Message::tool("call_1_0", "find says 7"));
  request.tool_choice = ToolChoice::required;
  EXPECT_EQ(answer(request).tool_calls()[0].arguments, R"({"q":"example"})");
  request.tool_choice.reset();
  EXPECT_THAT(answer(request).text(), EndsWith("A tool said: find says 7"));
}

TEST_F(DryRun, MakesAtMostSixteenCalls) {
  ChatRequest request = asking("f");
  request.tools.assign(1000, ToolDefinition("f", "", {}));
  EXPECT_EQ(answer(request).tool_calls().size(), 16U);
}

TEST(Phrases, AreFoundWhereASearchForEachFindsThem) {
  std::mt19937 random(1);
  const auto some_text = [&](std::size_t most) {
    std::string text(1 + random() % most, ' ');
    for (char& c : text) c = "ab-"[random() % 3];
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string text = some_text(30);
    std::vector<std::string> phrases(8);
    dry_run::PhraseOffsets anywhere;
    dry_run::PhraseOffsets as_words;
    for (std::string& phrase : phrases) {
      phrase = some_text(4);
      if (const auto at = text.find(phrase); at != text.npos) anywhere[phrase] = at;
      const auto at = std::string("-").append(text).append("-").find('-' + phrase + '-');
      if (at != text.npos) as_words[phrase] = at;
    }
    std::vector<std::string_view> all(phrases.begin(), phrases.end());
    all.emplace_back();
    ASSERT_EQ(dry_run::find_phrases(text, all, dry_run::Match::anywhere), anywhere) << text;
    ASSERT_EQ(dry_run::find_phrases(text, all, dry_run::Match::whole_words), as_words) << text;
  }
}

TEST_F(DryRun, TellsABudgetThatItHoldsItsReplyInPlaceOfTheRequest) {
  DryRunConfig config;
  config.max_recorded_calls = 0;
  config.script = {DryRunReply(std::string(40'000, 'a')).tool_call("f", "{}")};
  use(config);
  std::vector<std::size_t> sizes;
  CallOptions options;
  options.on_buffer = [&sizes](std::size_t size) { sizes.push_back(size); };
  for (int i = 0; i < 2; ++i) run(io, client.complete(asking("Hi"), options));
  EXPECT_THAT(sizes, testing::ElementsAre(40'004, 0));
  options.on_buffer = [](std::size_t) { throw Error(ErrorKind::limit, "no room"); };
  EXPECT_EQ(error_of(io, client.complete(asking("Hi"), options)).kind(), ErrorKind::limit);
  EXPECT_EQ(backend->cancelled_count(), 0U);
}

TEST_F(DryRun, AnswersTheSameWhenItKeepsNoRequest) {
  ChatRequest request = asking("Hello there");
  request.n = 2;
  request.logprobs = true;
  const ChatCompletion recorded = answer(request);
  DryRunConfig config;
  config.max_recorded_calls = 0;
  use(config);
  EXPECT_EQ(answer(request), recorded);
  EXPECT_TRUE(backend->calls().empty());
}

ChatRequest filling(std::string_view schema) {
  ChatRequest request = asking("Hi");
  request.response_format = ResponseFormat("answer", parse_json(schema).as_object());
  return request;
}

TEST_F(DryRun, FillsASchema) {
  const ChatRequest request = filling(R"({"type": "object", "properties": {
    "enum": {"enum": ["b", "c"]}, "const": {"const": 7}, "maybe": {"type": ["boolean", "null"]},
    "low": {"type": "integer", "exclusiveMaximum": 0}, "high": {"type": "number", "minimum": 2.5},
    "step": {"type": "integer", "minimum": 11, "multipleOf": 5},
    "code": {"type": "string", "minLength": 3, "maxLength": 3},
    "day": {"type": "string", "format": "date"},
    "pair": {"type": "array", "minItems": 2, "items": {"type": "null"}},
    "tree": {"$ref": "#/$defs/tree"}},
    "$defs": {"tree": {"properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}},
      "next": {"anyOf": [{"$ref": "#/$defs/tree"}, {"type": "null"}]}}}}})");
  EXPECT_EQ(parse_json(answer(request).text()), parse_json(R"({"enum": "b", "const": 7,
    "maybe": true, "low": -1, "high": 2.5, "step": 15, "code": "xxx", "day": "2000-01-01",
    "pair": [null, null], "tree": {"kids": [], "next": null}})"));
}

TEST_F(DryRun, RefusesASchemaThatItCannotFill) {
  for (const char* schema :
       {R"({"properties": {"a": {"$ref": "#"}}, "required": ["a"]})",
        R"({"type": "array", "minItems": 1e300})", R"({"type": "integer", "minimum": "4"})",
        R"({"type": "array", "minItems": 9000, "items": {"const": "a long text"}})",
        R"({"type": "string", "minLength": 1e12})"}) {
    EXPECT_EQ(error_of(io, client.complete(filling(schema))).kind(), ErrorKind::invalid_request);
  }
  EXPECT_EQ(backend->calls().back().outcome, Outcome::failed);
  ChatRequest laborious = filling(R"({"type": "array", "minItems": 9000})");
  laborious.response_format->schema["items"] = {{"type", boost::json::array(9000, nullptr)}};
  EXPECT_THAT(error_of(io, client.complete(laborious)).what(), HasSubstr("too large"));
}

TEST_F(DryRun, PlaysAScriptAndThenAsksTheFunction) {
  DryRunConfig config;
  config.script = {DryRunReply("First."),
                   DryRunReply("Half an").fail(Error(ErrorKind::truncated, "cut off"))};
  config.reply = [](const ChatRequest& request) { return DryRunReply(request.model); };
  const auto dry_run = std::make_shared<DryRunBackend>(config);
  const Client offline(dry_run);

  EXPECT_EQ(run(io, offline.complete(asking("a"))).text(), "First.");
  const Consumer broken(io, offline.stream(asking("b")));
  EXPECT_EQ(merged(broken.items).text(), "Half an");
  EXPECT_EQ(broken.failure, ErrorKind::truncated);
  EXPECT_EQ(run(io, offline.complete(asking("c"))).text(), "m");
  const std::vector<DryRunCall> calls = dry_run->calls();
  ASSERT_EQ(calls.size(), 3U);
  EXPECT_EQ(calls[0].outcome, Outcome::finished);
  EXPECT_EQ(calls[1].outcome, Outcome::failed);
  EXPECT_EQ(calls[1].request, asking("b"));
}

TEST_F(DryRun, SendsAChunkAsItIs) {
  ChatChunk chunk(ChoiceDelta().set_content("a b").set_finish_reason(FinishReason("eos")));
  chunk.set_usage(Usage(5, 6));
  script({DryRunReply().chunk(chunk)});
  EXPECT_THAT(run(io, to_vector(client.stream(asking("Hi")))), testing::ElementsAre(chunk));
}

TEST_F(DryRun, HoldsAChunkUntilItIsReleased) {
  const DryRunGate gate;
  script({DryRunReply("Now").hold(gate).text(" later").hold(gate)});
  Consumer consumer(io, client.stream(asking("Hi")));
  EXPECT_EQ(merged(consumer.items).text(), "Now");
  EXPECT_EQ(backend->calls()[0].outcome, std::nullopt);
  std::thread([&] { gate.release(); }).join();
  consumer.advance();
  EXPECT_EQ(merged(consumer.items).text(), "Now later");
  EXPECT_TRUE(consumer.has_ended);
}

TEST_F(DryRun, RecordsCancellationsInEveryKindOfWait) {
  const DryRunGate gate;
  DryRunConfig config;
  config.script = {DryRunReply().hold(gate), DryRunReply().delay(std::chrono::milliseconds::max())};
  config.token_delay = std::chrono::hours(1);
  use(config);
  for (const std::size_t chunks : {0U, 0U, 1U}) {
    Consumer consumer(io, client.stream(asking("Hi")));
    EXPECT_EQ(consumer.items.size(), chunks);
    consumer.cancel();
    EXPECT_EQ(consumer.failure, ErrorKind::cancelled);
    EXPECT_EQ(backend->calls().back().outcome, Outcome::cancelled);
  }
  gate.release();
  EXPECT_EQ(backend->cancelled_count(), 3U);
}

TEST_F(DryRun, IsLazyAndWaitsBeforeTheFirstToken) {
  DryRunConfig config;
  config.first_token_delay = std::chrono::milliseconds(5);
  use(config);
  async_generator<ChatChunk> stream = client.stream(asking("Hi"));
  EXPECT_EQ(backend->call_count(), 0U);
  const auto start = ChatChunk::Clock::now();
  EXPECT_GE(run(io, to_vector(std::move(stream)))[0].received_at() - start,
            config.first_token_delay);
}

TEST_F(DryRun, IsStrictOnceItsScriptIsUsedUp) {
  DryRunConfig config;
  config.script = {DryRunReply("Only.")};
  config.strict = true;
  use(config);
  run(io, client.embed(EmbedRequest("m", {"takes no reply"})));
  EXPECT_EQ(answer(asking("a")).text(), "Only.");
  EXPECT_STREQ(error_of(io, client.complete(asking("b"))).what(),
               "the dry run is strict, and its script has no reply to call 2");
  EXPECT_EQ(backend->calls().back().outcome, Outcome::failed);
}

TEST_F(DryRun, EmbedsTextsAsCloseAsTheWordsThatTheyShare) {
  EmbedRequest request("", {"a b c d", "D, c; B a a!", "a b é f", "w x y z", ""});
  request.dimensions = 4096;
  const auto vectors = run(io, client.embed(request)).vectors;
  const auto dot = [&](int a, int b) {
    return std::inner_product(vectors[a].begin(), vectors[a].end(), vectors[b].begin(), 0.0);
  };
  EXPECT_EQ(vectors.at(0), vectors.at(1));
  EXPECT_NEAR(dot(0, 2), 0.5, 0.05);
  EXPECT_NEAR(dot(0, 3), 0, 0.05);
  EXPECT_NEAR(dot(0, 0), 1, 1e-6);
  EXPECT_NEAR(dot(4, 4), 1, 1e-6);
  request.dimensions = 16385;
  EXPECT_EQ(error_of(io, client.embed(request)).details().param, "dimensions");
}

TEST_F(DryRun, KeepsOnlyTheLatestCallsOfManyThreads) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([this] {
      asio::io_context own;
      for (int i = 0; i < 50; ++i) run(own, Client(backend).complete(asking("Hi")));
    });
  }
  threads.clear();
  EXPECT_EQ(backend->call_count(), 200U);
  EXPECT_EQ(backend->calls().size(), DryRunConfig().max_recorded_calls);
}

}  // namespace cochat::test::dry_run_test
