// Calls every public function that makes or uses a stream. A release may add to this, and change
// nothing.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/thread_pool.hpp>
#include <cochat/cochat.hpp>

#include "support/async.hpp"
#include "support/files.hpp"

namespace api::calls_test {

using namespace cochat;
using namespace std::chrono_literals;
namespace asio = boost::asio;
using test::run, test::to_vector;

struct City {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(City, (), (name))
COCHAT_DESCRIBE_FIELD(City, name, "In English")

class ApiCalls : public testing::Test {
 protected:
  Client scripted(std::vector<DryRunReply> script) {
    DryRunConfig config;
    config.script = std::move(script);
    backend = std::make_shared<DryRunBackend>(config);
    return Client(backend, Observer());
  }
  std::string text_of(async_generator<ChatChunk> stream) {
    return std::string(run(io, collect(std::move(stream))).text());
  }

  asio::io_context io;
  std::shared_ptr<DryRunBackend> backend;
  ChatRequest request{"m", {Message::user("Hello")}};
};

asio::awaitable<std::string> first_two(async_generator<std::string> words) {
  co_await words.ready();
  async_generator<std::string>::iterator word = co_await words.begin();
  const async_generator<std::string>::value_type first = *word;
  co_await ++word;
  co_return word == words.end() ? first : first + word->front();
}

TEST_F(ApiCalls, Generators) {
  EXPECT_EQ(run(io, first_two(test::from_vector<std::string>({"a", "b", "c"}))), "ab");

  async_generator<int> numbers = test::from_vector<int>({1, 2});
  numbers.cancel_on(std::stop_token());
  EXPECT_EQ(run(io, numbers.async_next(io.get_executor(), asio::use_awaitable)), 1);
  numbers.cancel();
  EXPECT_EQ(test::error_of(io, numbers.next()).kind(), ErrorKind::cancelled);
}

TEST_F(ApiCalls, ScriptedRepliesThroughALimiterAndABreaker) {
  const DryRunGate gate;
  gate.release();
  const DryRunReply reply = DryRunReply()
                                .hold(gate)
                                .delay(0ms)
                                .reasoning("Hm")
                                .text("a")
                                .refusal("No")
                                .chunk(ChatChunk("b"))
                                .finish(FinishReason::length);
  const Client client = with_circuit_breaker(
      with_rate_limit(scripted({reply, dry_run_reply(request),
                                DryRunReply().fail({ErrorKind::quota, "none left"})}),
                      RateLimitConfig()),
      CircuitBreakerConfig());
  EXPECT_EQ(text_of(client.stream(request, CallOptions())), "ab");
  EXPECT_THAT(text_of(client.stream(request)), testing::HasSubstr("Hello"));
  EXPECT_EQ(test::error_of(io, client.complete(request)).kind(), ErrorKind::quota);
  EXPECT_EQ(backend->calls().back().outcome, Outcome::failed);
  EXPECT_EQ(backend->call_count() - backend->cancelled_count(), 3U);
}

TEST_F(ApiCalls, AServerAndItsClient) {
  const Client offline = scripted({DryRunReply("Hi")});
  Server server(io.get_executor(), offline, ServerConfig());
  server.add_worker(io.get_executor(), offline);
  server.reload({offline, offline}, {});
  EXPECT_EQ(unwrapped_json("{}"), "{}");
  EXPECT_EQ(server.url(), "http://127.0.0.1:" + std::to_string(server.port()) + "/v1");

  ClientConfig config = ClientConfig::from_env();
  config.base_url = server.url();
  const Client client(io.get_executor(), config);
  run(io, client.warm_up(1));
  EXPECT_EQ(run(io, client.complete(request, CallOptions())).text(), "Hi");
  EXPECT_EQ(run(io, client.list_models()).at(0).id, ModelInfo("dry-run").id);
  server.stop(0ms);

  const AnswerOptions options;
  EXPECT_EQ(run(io, to_vector(sse_frames(offline.stream(request), options))).back(),
            "data: [DONE]\n\n");
}

class Prompt : public Predictor {
  PredictorDeclaration declare() const override { return PredictorDeclaration({"messages"}); }
  async_generator<Prediction> predict(PredictorInput) override {
    Prediction output = ChatChunk("prompt");
    co_yield std::move(output);
  }
};

class Slow : public BlockingPredictor {
  PredictorDeclaration declare() const override {
    return PredictorDeclaration({PredictorParameter("messages", "turns")}, UsageCounts::per_chunk);
  }
  void predict(const PredictorInput& input, const Emit& emit) override {
    emit(ChatChunk(input.arguments.begin()->key()));
  }
};

asio::awaitable<std::unique_ptr<Predictor>> load_prompt() { co_return std::make_unique<Prompt>(); }

TEST_F(ApiCalls, LocalModels) {
  asio::thread_pool pool(1);
  const auto local = std::make_shared<LocalBackend>();
  local->add("m", LocalBackend::Loader(load_prompt));
  local->add("slow", pool.get_executor(),
             LocalBackend::BlockingLoader([] { return std::make_unique<Slow>(); }));
  EXPECT_EQ(text_of(Client(local).stream(request)), "prompt");
  request.model = "slow";
  EXPECT_EQ(text_of(Client(local).stream(request)), "turns");
  pool.join();
}

TEST_F(ApiCalls, Tools) {
  Tool visit("visit", "Goes there", [](const City& city) { return city.name; });
  EXPECT_TRUE(visit.set_exclusive().is_exclusive());
  const Tool raw(visit.definition(),
                 [](const boost::json::object& arguments) { return arguments; });
  EXPECT_EQ(run(io, raw.call("")), "{}");

  const Client client =
      scripted({DryRunReply().tool_call("visit", R"({"name":"Rome"})"), DryRunReply("Done")});
  const auto chat = std::make_shared<ChatRequest>(request);
  EXPECT_EQ(text_of(to_chunks(run_tools(client, chat, {visit}, ToolLoopOptions()))), "Done");
  EXPECT_EQ(chat->messages.at(2).content, "Rome");

  const ToolEvent event(1, ToolResult(ToolCall(), "Rome", false));
  EXPECT_TRUE(event.round() == 1 && event.result() && !event.call() && !event.chunk());
}

TEST_F(ApiCalls, TypedOutput) {
  const DryRunReply rome(R"({"name":"Rome"})");
  const Client client = scripted({rome, rome});
  const City city = run(io, complete_as<City>(client, request, CallOptions()));
  EXPECT_EQ(read_as<City>(write_as_json(city)).name, "Rome");
  EXPECT_EQ(backend->calls()[0].request.response_format, response_format_of<City>("answer"));
  EXPECT_THAT(to_json(schema_of<City>()), testing::HasSubstr("In English"));

  const ChatCompletion answer = run(io, client.complete(request));
  EXPECT_EQ(answer_as<City>(answer).name, "Rome");
  EXPECT_EQ(answer_json(answer), write_as_json(city));
  EXPECT_NO_THROW(check_answer(answer, backend->calls()[0].request));
}

TEST_F(ApiCalls, StagesAndProfiles) {
  const Client client = scripted({DryRunReply("<think>Hm</think>Yes or no")});
  std::vector<Timing> timings;
  const auto keep = [&](const Timing& timing) { timings.push_back(timing); };
  EXPECT_EQ(text_of(split_think_tags(timed(client.stream(request), keep), ThinkTags())),
            "Yes or no");
  run(io, timed(client.complete(request), keep));
  ASSERT_EQ(timings.size(), 2U);
  EXPECT_TRUE(timings[0].has_token_count() && timings[0].time_per_output_token());
  EXPECT_EQ(timings[0].output_tokens(), 3);

  ProfileOptions options;
  options.requests = 2;
  const ProfileReport report = run(io, profile(client, {request}, options));
  EXPECT_EQ(parse_json(to_json(report)).at("requests"), 2);
  EXPECT_EQ(parse_json(to_json(report.records.at(1))).at("index"), 1);
  EXPECT_THAT(to_html(report, "My title"), testing::HasSubstr("My title"));
}

TEST_F(ApiCalls, Batches) {
  const test::TempDir folder;
  const std::string input = folder.write("in.jsonl", R"({"prompt": "Hello"})");
  const std::vector<ChatRequest> requests = read_requests(input, RequestDefaults());
  const Client client = scripted({DryRunReply("a"), DryRunReply("b")});
  EXPECT_EQ(run(io, to_vector(batch(client, requests))).at(0).completion().text(), "a");
  EXPECT_EQ(run(io, to_vector(batch(client, test::from_vector(requests), BatchOptions())))
                .at(0)
                .completion()
                .text(),
            "b");

  BatchFile file(input, folder.path("out.jsonl"), RequestDefaults());
  EXPECT_EQ(run(io, to_vector(file.run(client, BatchOptions()))).at(0).index(), 0U);
  file.put_in_order();
  EXPECT_EQ(file.succeeded(), file.size());
  EXPECT_NE(BatchResult(0, ChatCompletion(), "id", Error(ErrorKind::malformed, "odd")).answer(),
            nullptr);
  EXPECT_EQ(BatchResult(0, ChatCompletion(), "id").request_id(), "id");
  EXPECT_NE(BatchResult(0, Error(ErrorKind::server, "down")).error(), nullptr);
}

}  // namespace api::calls_test
