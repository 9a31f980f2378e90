#include <boost/asio/steady_timer.hpp>
#include <cochat/client.hpp>
#include <cochat/json.hpp>
#include <cochat/local.hpp>

#include "support/async.hpp"

namespace cochat::test::local_models {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// What a `Scripted` predictor declares and gives, and what it was given.
struct Script {
  PredictorDeclaration declaration{{"messages"}};
  std::vector<Prediction> outputs{ChatChunk("hello")};
  bool stalls = false;
  int loads = 0;
  int failing_loads = 0;
  PredictorInput input;
};

class Scripted : public Predictor {
 public:
  explicit Scripted(Script& script) : script_(script) {}

  static asio::awaitable<std::unique_ptr<Predictor>> load(Script& script) {
    if (++script.loads <= script.failing_loads) throw std::runtime_error("no such file");
    co_return std::make_unique<Scripted>(script);
  }

  PredictorDeclaration declare() const override { return script_.declaration; }

  async_generator<Prediction> predict(PredictorInput input) override {
    script_.input = std::move(input);
    for (const Prediction& output : script_.outputs) co_yield output;
    asio::steady_timer timer(co_await asio::this_coro::executor, 24h);
    if (script_.stalls) co_await timer.async_wait(asio::deferred);
  }

 private:
  Script& script_;
};

ChatCompletion whole_answer() {
  ChatCompletion whole;
  whole.choices.emplace_back().message.content = "all at once";
  whole.choices[0].finish_reason = FinishReason::length;
  whole.usage = Usage(2, 3);
  return whole;
}

class Local : public testing::Test {
 protected:
  Local() { reload(); }
  void reload() {
    backend = std::make_shared<LocalBackend>();
    backend->add("tiny", [this] { return Scripted::load(script); });
  }
  ChatCompletion complete() { return run(io, Client(backend).complete(request, options)); }
  ChatCompletion stream() { return run(io, collect(Client(backend).stream(request, options))); }
  Error failure() {
    return error_of([this] { stream(); });
  }

  asio::io_context io;
  Script script;
  std::shared_ptr<LocalBackend> backend;
  ChatRequest request{"tiny", {Message::user("Hi")}};
  CallOptions options;
};

TEST_F(Local, OnlyDeclaredParametersArriveUnderThePredictorsNames) {
  script.declaration.parameters = {{"messages", "chat"}, {"max_tokens", "limit"}, "top_k", "seed"};
  request.max_tokens = 7;
  request.n = 1;
  request.extra = {{"top_k", 3}, {"user", "u"}, {"mirostat", false}, {"device", "gpu"}};
  complete();
  EXPECT_EQ(script.input.arguments,
            parse_json(R"({"chat":[{"role":"user","content":"Hi"}],"limit":7,"top_k":3})"));
  EXPECT_EQ(script.input.device, Device::gpu);
  request.extra = {{"device", "tpu"}};
  EXPECT_EQ(failure().kind(), ErrorKind::invalid_request);
  request.extra.clear();
  complete();
  EXPECT_EQ(script.input.device, Device::automatic);
  EXPECT_EQ(script.loads, 1);
}

TEST_F(Local, AMemberThatIsNotDeclaredIsRefusedByName) {
  request.temperature = 0;
  EXPECT_EQ(failure().details().param, "temperature");
  request.temperature.reset();
  request.tools.emplace_back().name = "f";
  EXPECT_EQ(failure().details().param, "tools");
  request.tool_choice = ToolChoice::none;
  EXPECT_EQ(stream().text(), "hello");
}

TEST_F(Local, TheTokenLimitArrivesUnderEitherName) {
  script.declaration.parameters = {"messages", "max_tokens"};
  request = request_from_json(parse_json(R"({"messages":[],"max_completion_tokens":5})"));
  complete();
  EXPECT_EQ(script.input.arguments.at("max_tokens"), 5);
}

TEST_F(Local, TheBackendAppliesAStopTextAndNamesAnAnswerThatWasCut) {
  script.declaration.parameters = {"messages", "max_tokens"};
  script.outputs = {ChatChunk("one E"), ChatChunk("N"), ChatChunk("D two")};
  request.max_tokens = 3;
  EXPECT_EQ(stream().finish_reason(), FinishReason::length);
  request.max_tokens = 4;
  EXPECT_EQ(stream().finish_reason(), FinishReason::stop);
  request.stop = {"twofold"};
  EXPECT_EQ(stream().text(), "one END two");
  request.stop = {"END"};
  script.stalls = true;
  EXPECT_EQ(stream().text(), "one ");
}

TEST_F(Local, TokensThatEndInsideACharacterAreJoined) {
  script.outputs = {ChatChunk("a\xE2"), ChatChunk("\x82"), ChatChunk("\xAC\xFF!"),
                    ChatChunk("\xC3")};
  std::vector<std::string> texts;
  for (const ChatChunk& chunk : run(io, to_vector(Client(backend).stream(request))))
    texts.emplace_back(chunk.text());
  EXPECT_THAT(texts, testing::ElementsAre("a", "", "€\uFFFD!", "", "\uFFFD"));
}

TEST_F(Local, ChunksServeBothKindsOfCall) {
  script.outputs = {ChatChunk("in "), ChatChunk("pieces")};
  for (const ChatCompletion& answer : {stream(), complete()}) {
    EXPECT_EQ(answer.text(), "in pieces");
    EXPECT_EQ(answer.model, "tiny");
    EXPECT_EQ(answer.finish_reason(), FinishReason::stop);
    EXPECT_EQ(answer.usage, std::nullopt);
  }
}

TEST_F(Local, ACompletionServesBothKindsOfCall) {
  script.outputs = {whole_answer()};
  for (const ChatCompletion& answer : {stream(), complete()}) {
    EXPECT_EQ(answer.choices, whole_answer().choices);
    EXPECT_EQ(answer.usage, Usage(2, 3));
  }
}

TEST_F(Local, NoOutputAndMixedOutputAreErrors) {
  const std::vector<std::pair<std::vector<Prediction>, std::string>> cases{
      {{}, "no output"},
      {{ChatCompletion()}, "no output"},
      {{ChatChunk("a"), whole_answer()}, "both chunks and a completion"},
      {{whole_answer(), ChatChunk("a")}, "both chunks and a completion"},
      {{whole_answer(), whole_answer()}, "more than one completion"}};
  for (const auto& [outputs, message] : cases) {
    script.outputs = outputs;
    EXPECT_EQ(failure().kind(), ErrorKind::malformed);
    EXPECT_THAT(error_of([this] { complete(); }).what(), HasSubstr(message));
  }
}

TEST_F(Local, UsageIsSummedOrNotAsDeclared) {
  script.outputs = {ChatChunk("a").set_usage(Usage(5, 1)), ChatChunk("b").set_usage(Usage(5, 2))};
  EXPECT_EQ(stream().usage, Usage(5, 2));
  script.declaration.usage = UsageCounts::per_chunk;
  reload();
  EXPECT_EQ(stream().usage, Usage(10, 3));
}

TEST_F(Local, AnUnusableDeclarationIsNamedAndCheckedOnce) {
  const std::vector<std::pair<std::vector<PredictorParameter>, std::string>> cases{
      {{"seed"}, R"(does not take "messages")"},
      {{"messages", {"messages", "chat"}}, R"(takes "messages" twice)"},
      {{"messages", {"seed", "messages"}}, R"(two parameters are called "messages")"},
      {{"messages", {"seed", ""}}, "has no name"},
      {{"messages", "stream"}, "stream"}};
  for (const auto& [parameters, message] : cases) {
    script = Script();
    script.declaration.parameters = parameters;
    reload();
    EXPECT_THAT(failure().what(), HasSubstr(message));
    EXPECT_THAT(failure().what(), HasSubstr(R"("tiny" has an unusable declaration)"));
    EXPECT_EQ(script.loads, 1);
  }
}

TEST_F(Local, AFailedLoadIsTriedAgain) {
  script.failing_loads = 1;
  EXPECT_STREQ(failure().what(), R"(the model "tiny" could not be loaded: no such file)");
  EXPECT_EQ(stream().text(), "hello");
}

TEST_F(Local, ModelsAreFoundByName) {
  request.model = "";
  EXPECT_EQ(stream().model, "tiny");
  const auto load = [this] { return Scripted::load(script); };
  backend->add("big", load);
  request.model = "huge";
  EXPECT_EQ(failure().kind(), ErrorKind::not_found);
  EXPECT_STREQ(failure().what(), R"(there is no local model "huge"; the models are: big, tiny)");
  EXPECT_EQ(run(io, Client(backend).list_models()).at(0).id, "big");
  EXPECT_THAT(error_of([&] { backend->add("big", load); }).what(), HasSubstr("already"));
}

TEST_F(Local, ATimeoutEndsTheCallAndStopsThePredictor) {
  script.stalls = true;
  options.timeouts.idle = 1ms;
  EXPECT_STREQ(failure().what(), "no more of the answer came within the idle timeout (0.001 s)");
  EXPECT_TRUE(script.input.stop_token.stop_requested());
  script.outputs.clear();
  options.timeouts.first_token = 1ms;
  EXPECT_STREQ(failure().what(), "no output came within the first-token timeout (0.001 s)");
  options.timeouts.first_token = Timeouts::never;
  options.timeouts.total = 1ms;
  EXPECT_EQ(failure().kind(), ErrorKind::timeout);
}

}  // namespace cochat::test::local_models
