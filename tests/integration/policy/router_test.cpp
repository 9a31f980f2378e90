#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "support/patterns.hpp"
#include "support/routed.hpp"

namespace cochat::test::router_test {

const std::string only_role = event(R"({"id":"lost","choices":[{"delta":{"role":"assistant"}}]})");

TEST_F(Routed, FailsOverAtOnceToAnotherDialectAndMixesInNothingOfTheFirst) {
  const ScriptServer first([](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(only_role + event(R"({"error":{"message":"overloaded"}})"));
  });
  const ScriptServer second([](Exchange& exchange) {
    exchange.respond(200,
                     R"({"type":"message","id":"kept","role":"assistant","stop_reason":"end_turn",)"
                     R"("content":[{"type":"text","text":"Seven."}]})",
                     {{"request-id", "req_2"}});
  });
  add("first", first);
  ClientConfig messages = second.config();
  messages.api = Api::messages;
  add("second", Client(io.get_executor(), messages));
  const std::vector<ChatChunk> chunks = run(io, to_vector(client().stream(question(), options)));
  for (const ChatChunk& chunk : chunks) EXPECT_EQ(chunk.id(), "kept");
  EXPECT_EQ(merged(chunks).text(), "Seven.");
  EXPECT_EQ(first.requests().size(), 1U);
  EXPECT_THAT(second.requests().at(0).body, HasSubstr("second-model"));
  EXPECT_THAT(std::tie(end.upstream, end.attempts, end.request_id),
              testing::FieldsAre("second", 2, "req_2"));
}

TEST_F(Routed, FailsOverAfterAnErrorEventThatHasAFinishReason) {
  const ScriptServer first([](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(event(R"({"choices":[{"finish_reason":"error"}],"error":{"code":502}})"));
  });
  add("first", first);
  add("second", DryRunReply("Seven."));
  EXPECT_EQ(ask(io, client()), "Seven.");
}

asio::awaitable<std::string> operators_token() { co_return "operator"; }

TEST_F(Routed, SendsNoKeyOfTheUpstreamWithAKeyInAHeader) {
  const ScriptServer server(answer_with("Seven."));
  ClientConfig settings = server.config();
  settings.api_key_provider = operators_token;
  add("only", Client(io.get_executor(), settings));
  config.upstreams[0].takes_call_keys = true;
  for (const char* header : {"Authorization", "x-api-key"}) {
    options.headers.clear();
    options.headers.emplace_back(header, "tenant");
    ask(io, client(), options);
  }
  EXPECT_EQ(server.requests().at(0).headers.at("authorization"), "tenant");
  EXPECT_EQ(server.requests().at(1).headers.at("x-api-key"), "tenant");
  EXPECT_EQ(server.requests().at(1).headers.count("authorization"), 0U);
}

TEST_F(Routed, EmbedsPastAnUpstreamWithNoEmbeddingsAndRetriesOneBatchAlone) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 2) return exchange.respond(429, "{}", {{"retry-after-ms", "1"}});
    exchange.respond(200, R"({"data":[{"index":0,"embedding":[1,0]}]})");
  });
  ClientConfig messages = server.config();
  messages.api = Api::messages;
  add("messages", Client(io.get_executor(), messages));
  add("chat", server);
  EmbedRequest request({"a", "b", "c"});
  request.batch_size = 1;
  EXPECT_EQ(run(io, client().embed(request)).vectors.size(), 3U);
  EXPECT_EQ(server.requests().size(), 4U);
}

TEST_F(Routed, AListOfModelsThatFailsHarmsNoRoute) {
  const ScriptServer server(
      [](Exchange& exchange) { exchange.respond(500, "{}", {{"Retry-After", "600"}}); });
  add("only", server);
  config.failure_threshold = 1;
  const auto router = std::make_shared<Router>(config);
  EXPECT_EQ(error_of(io, Client(router).list_models()).kind(), ErrorKind::server);
  EXPECT_TRUE(router->is_ready());
}

TEST_F(Routed, EndsWithTheUpstreamAndRequestIdOfTheAttemptWhoseErrorItGives) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(500, "{}", {{"request-id", exchange.number == 1 ? "req_1" : "req_2"}});
  });
  add("first", server);
  add("second", server);
  config.max_retries = 0;
  EXPECT_EQ(error_of([&] { ask(io, client(), options); }).details().request_id, "req_1");
  EXPECT_THAT(std::tie(end.upstream, end.attempts, end.request_id),
              testing::FieldsAre("first", 2, "req_1"));
}

TEST_F(Routed, StaysWithAnUpstreamThatHasGivenOutputAndCountsItsFault) {
  add("first", DryRunReply("Sev").fail(Error(ErrorKind::truncated, "cut")));
  const auto second = add("second", DryRunReply("Seven."));
  config.failure_threshold = 1;
  const Client routed = client();
  EXPECT_STREQ(error_of([&] { ask(io, routed); }).what(), "cut");
  EXPECT_EQ(second->call_count(), 0U);
  EXPECT_EQ(ask(io, routed), "Seven.");
}

TEST_F(Routed, HoldsBackOnlySoManyChunksWithNoOutput) {
  DryRunReply flood;
  for (int i = 0; i < 1000; ++i) flood.chunk(ChatChunk(ChoiceDelta()));
  add("only", flood.text("Seven."));
  const std::vector<ChatChunk> chunks = run(io, to_vector(client().stream(question())));
  EXPECT_LT(chunks.size(), 40U);
  EXPECT_EQ(merged(chunks).text(), "Seven.");
}

TEST_F(Routed, MayBeDestroyedByAnObserverOrWithItsContextInTheMiddleOfACall) {
  add("first", DryRunReply().fail(Error(ErrorKind::server, "down")));
  const auto second = add("second", DryRunReply().hold(DryRunGate()));
  std::optional<async_generator<ChatChunk>> stream;
  options.observer.on_retry = [&](const RetryInfo&) { stream.reset(); };
  stream = client().stream(question(), options);
  EXPECT_EQ(error_of(io, stream->next()).kind(), ErrorKind::cancelled);
  EXPECT_EQ(second->call_count(), 0U);

  config.hedge_after = 0ms;
  add("third", DryRunReply().hold(DryRunGate()));
  Background streamed;
  Background whole;
  {
    asio::io_context doomed;
    streamed.start(doomed, collect(client().stream(question())));
    whole.start(doomed, client().complete(question()));
  }
  EXPECT_EQ(second->cancelled_count(), 2U);
}

TEST_F(Routed, HonoursRetryAfterAndGoesRoundAgain) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 2) return answer_with("Seven.")(exchange);
    exchange.respond(429, "{}", {{"retry-after-ms", exchange.number == 1 ? "5" : "600000"}});
  });
  add("only", server);
  const auto router = std::make_shared<Router>(config);
  EXPECT_EQ(ask(io, Client(router)), "Seven.");
  EXPECT_TRUE(router->is_ready());
  for (int i = 0; i < 2; ++i) {
    EXPECT_GT(error_of([&] { ask(io, Client(router)); }).details().retry_after, 500s);
  }
  EXPECT_FALSE(router->is_ready());
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST_F(Routed, OneTotalTimeoutCoversEveryHopOfAnyBackend) {
  add("first", DryRunReply().fail(Error(ErrorKind::server, "down")));
  const auto second = add("second", DryRunReply().hold(DryRunGate()));
  const auto third = add("third", DryRunReply("Seven."));
  config.total_timeout = 300ms;
  const Error error = error_of(io, client().complete(question()));
  EXPECT_EQ(error.kind(), ErrorKind::timeout);
  EXPECT_THAT(error.what(), ContainsPattern("total timeout .*first.*server: down"));
  io.run();
  EXPECT_EQ(second->cancelled_count(), 1U);
  EXPECT_EQ(third->call_count(), 0U);
}

TEST_F(Routed, TheTotalTimeoutOfALongAnswerIsNoFaultOfItsUpstream) {
  add("only", DryRunReply("Sev").hold(DryRunGate()));
  config.failure_threshold = 1;
  options.timeouts.total = 200ms;
  const auto router = std::make_shared<Router>(config);
  EXPECT_THAT(error_of([&] { ask(io, Client(router), options); }).what(), HasSubstr("total"));
  EXPECT_TRUE(router->is_ready());
}

TEST_F(Routed, HangsUpOnTheLoserOfAHedgeBeforeTheWinnersFirstChunkIsGivenOut) {
  const ScriptServer late(stall_after(only_role));
  add("late", late);
  const DryRunGate gate;
  add("quick", DryRunReply().hold(gate).text("Seven."));
  config.hedge_after = 1ms;
  options.observer.on_response = [&](const ResponseInfo&) { gate.release(); };
  auto stream = client().stream(question(), options);
  EXPECT_NE(run(io, stream.next()).value().id(), "lost");
  io.run();
  late.wait_for_closed(1);
  run(io, to_vector(std::move(stream)));
  EXPECT_THAT(std::tie(end.upstream, end.attempts), testing::FieldsAre("quick", 2));
}

TEST_F(Routed, TheFirstOfAHedgeMayStillWinAndACancelEndsBoth) {
  const DryRunGate gate;
  const auto first = add("first", DryRunReply().hold(gate).text("One"));
  const auto second = add("second", DryRunReply().hold(DryRunGate()));
  config.hedge_after = 0ms;
  Consumer<ChatChunk> left(io, client().stream(question()));
  Consumer<ChatChunk> kept(io, client().stream(question(), options));
  left.cancel();
  EXPECT_EQ(first->cancelled_count() + second->cancelled_count(), 2U);
  gate.release();
  kept.advance();
  EXPECT_EQ(merged(kept.items).text(), "One");
  EXPECT_EQ(second->cancelled_count(), 2U);
  EXPECT_EQ(end.upstream, "first");
}

TEST_F(Routed, TellsAMemoryBudgetOfItsOwnCopyAndOfAllHopsTogether) {
  const ScriptServer late(stall_after(""));
  const ScriptServer quick(stall_after(text_event("Seven.")));
  add("late", late);
  add("quick", quick);
  config.hedge_after = 0ms;
  std::vector<std::size_t> held;
  options.on_buffer = [&](std::size_t bytes) { held.push_back(bytes); };
  auto stream = client().stream(question(std::string(100'000, 'x')), options);
  run(io, stream.next());
  Consumer<ChatChunk> waiting(io, std::move(stream));
  EXPECT_THAT(held, testing::Contains(testing::Gt(300'000U)));
  EXPECT_EQ(held.back(), 0U);
  waiting.cancel();
}

TEST_F(Routed, EmbedsListsAndWarmsUpPastAnUpstreamThatIsDown) {
  const ClientConfig gone = ScriptServer(answer_with("")).config();
  add("gone", Client(io.get_executor(), gone));
  EXPECT_THAT(error_of(io, client().warm_up()).what(), HasSubstr("gone: connection: "));
  add("up", DryRunReply("Seven."));
  config.models["*"].back().embedding_model = "gone-model";
  config.models["alias"] = {{"up"}};
  const Client routed = client();
  run(io, routed.warm_up(2));
  EXPECT_THAT(run(io, routed.list_models()),
              ElementsAre(ModelInfo("alias"), testing::Field(&ModelInfo::id, "dry-run")));
  const Embeddings embeddings = run(io, routed.embed(EmbedRequest({"a", "b", "c"}), options));
  EXPECT_EQ(embeddings.vectors.size(), 3U);
  EXPECT_EQ(embeddings.model, "up-model");
  EXPECT_EQ(end.upstream, "up");
}

TEST_F(Routed, ServesFourThreadsWithNoStrandWhileItHedgesAndFailsOver) {
  add("broken", DryRunReply().delay(1ms).fail(Error(ErrorKind::server, "down")));
  const auto slow = add("slow", DryRunReply().delay(2ms).text("a b c"));
  const auto quick = add("quick", DryRunReply().delay(1ms).text("a b c"));
  config.hedge_after = 1ms;
  config.cooldown = 2ms;
  const Client routed = client();
  asio::thread_pool pool(4);
  std::vector<std::future<ChatCompletion>> answers;
  answers.reserve(200);
  for (int i = 0; i < 200; ++i) {
    auto call = i % 4 == 0 ? routed.complete(question()) : collect(routed.stream(question()));
    answers.push_back(asio::co_spawn(pool, std::move(call), asio::use_future));
  }
  pool.join();
  for (auto& answer : answers) EXPECT_EQ(answer.get().text(), "a b c");
  EXPECT_GE(slow->call_count() + quick->call_count(), 200U);
}

TEST_F(Routed, MovesPastARouteThatCannotExpressTheRequestOrLacksTheModel) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(404, "{}"); });
  ClientConfig messages = server.config();
  messages.api = Api::messages;
  add("messages", Client(io.get_executor(), messages));
  ChatRequest seeded = question();
  seeded.seed = 7;
  const Error gap = error_of(io, client().complete(seeded));
  EXPECT_THAT(std::tuple(gap.kind(), gap.details().param, gap.was_sent()),
              testing::FieldsAre(ErrorKind::invalid_request, "seed", false));
  add("retired", server);
  add("last", DryRunReply("Seven."));
  EXPECT_EQ(run(io, client().complete(seeded)).text(), "Seven.");
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(Routed, TellsTheEmbeddingModelsOfItsClientsApart) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(503, "{}"); });
  for (const char* model : {"small", "large"}) {
    ClientConfig settings = server.config();
    settings.model = model;
    config.upstreams.emplace_back(model, Client(io.get_executor(), settings));
  }
  config.max_retries = 0;
  const Client routed = client();
  for (int i = 0; i < 8; ++i) error_of(io, routed.embed(EmbedRequest({"a"})));
  for (const SeenRequest& seen : server.requests()) EXPECT_THAT(seen.body, HasSubstr("small"));
}

TEST_F(Routed, LeavesAnUpstreamThatAlwaysLosesItsHedgeButNotOneThatLostAsTheHedge) {
  const auto hung = add("hung", DryRunReply().hold(DryRunGate()));
  add("quick", DryRunReply().delay(1ms).text("Seven."));
  const auto spare = add("spare", DryRunReply().hold(DryRunGate()));
  config.hedge_after = 0ms;
  const Client routed = client();
  for (int i = 0; i < 15; ++i) EXPECT_EQ(ask(io, routed), "Seven.");
  EXPECT_EQ(hung->call_count(), 5U);
  EXPECT_EQ(spare->call_count(), 10U);
}

TEST_F(Routed, ASiblingKnowsWhatItHasLearned) {
  const auto down = add("down", DryRunReply().fail(Error(ErrorKind::connection, "x")));
  config.failure_threshold = 1;
  const auto first = std::make_shared<Router>(config);
  const auto other = std::make_shared<DryRunBackend>();
  const auto sibling = std::make_shared<Router>(*first, std::vector{Client(other)});
  ask(io, Client(sibling));
  EXPECT_EQ(down->call_count(), 0U);
  error_of([&] { ask(io, Client(first)); });
  EXPECT_FALSE(sibling->is_ready());
  EXPECT_EQ(error_of([&] { const Router bad(*first, {}); }).kind(), ErrorKind::invalid_request);
}

TEST_F(Routed, WithoutFailFastItsOnlyRouteIsCalledAsIfThereWereNoRouter) {
  const ScriptServer server(
      [](Exchange& exchange) { exchange.respond(503, "Down", {{"retry-after-ms", "0"}}); });
  add("only", server);
  config.fail_fast = false;
  config.failure_threshold = 2;
  const auto router = std::make_shared<Router>(config);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(router->is_ready(), i < 2);
    EXPECT_STREQ(error_of([&] { ask(io, Client(router)); }).what(), "HTTP 503: Down");
  }
  EXPECT_EQ(server.requests().size(), 18U);  // The client's own five retries.
}

TEST_F(Routed, SendsAPromptThatIsTooLongOnlyToLargerContexts) {
  const DryRunReply too_long = DryRunReply().fail(Error(ErrorKind::context_length, "too long"));
  add("small", too_long);
  const auto twin = add("twin", DryRunReply("twin"));
  const auto unknown = add("unknown", DryRunReply("unknown"));
  const auto medium = add("medium", too_long);
  add("large", DryRunReply("large"));
  std::vector<RouterConfig::Route>& routes = config.models["*"];
  EXPECT_STREQ(error_of([&] { ask(io, client()); }).what(), "too long");
  routes[0].context = routes[1].context = 8'000;
  routes[3].context = 32'000;
  EXPECT_STREQ(error_of([&] { ask(io, client()); }).what(), "too long");
  EXPECT_EQ(medium->call_count(), 1U);
  routes[4].context = 1'000'000;
  EXPECT_EQ(ask(io, client()), "large");
  EXPECT_EQ(twin->call_count() + unknown->call_count(), 0U);
}

TEST_F(Routed, RetriesALargerRouteThatIsBusyButNoSmallerOne) {
  const auto small = add("small", DryRunReply().fail(Error(ErrorKind::context_length, "too long")));
  const ScriptServer large([](Exchange& exchange) {
    if (exchange.number > 1) return answer_with("large")(exchange);
    exchange.respond(500, "", {{"retry-after-ms", "0"}});
  });
  add("large", large);
  config.models["*"].back().context = 1'000'000;
  EXPECT_EQ(ask(io, client()), "large");
  EXPECT_EQ(small->call_count(), 1U);
}

}  // namespace cochat::test::router_test
