// Each program in clients/ reads jobs by name, runs them with one SDK, and prints results by name.
//
// A job has a `prompt`, perhaps a `tool`, and `turns`, each with a `model`, `max_tokens` and
// perhaps `tool_choice`. Every call of the tool gives "rain". The result has `turns` too, each with
// `text`, the same as it was `streamed`, `calls` as [name, arguments], `is_cut`, and `tokens` as
// [in, out]. A job of a `model` and `texts` gives `vectors`. What the SDK throws is the result's
// `error`.

#include <gmock/gmock.h>

#include <boost/json/value_to.hpp>
#include <cochat/json.hpp>
#include <csignal>
#include <functional>
#include <map>
#include <numeric>
#include <string>

#include "signing_upstream.hpp"
#include "support/listening.hpp"
#include "support/peers.hpp"
#include "support/tiny.hpp"

namespace cochat::test::relay_clients_tests {

namespace json = boost::json;
using testing::HasSubstr;

struct Sdk {
  std::string name;
  std::string program;
  std::string dialect;
  bool returns_reasoning = true;

  friend std::ostream& operator<<(std::ostream& out, const Sdk& sdk) { return out << sdk.name; }
};

const json::value weather = parse_json(R"({"name": "weather", "parameters": {"type": "object",
    "properties": {"city": {"type": "string", "enum": ["Oslo"]}}, "required": ["city"]}})");
const json::value one_call = parse_json(R"([["weather", {"city": "Oslo"}]])");

json::object turn(const std::string& model, int max_tokens = 200) {
  return {{"model", model}, {"max_tokens", max_tokens}};
}

json::object text_job(const json::object& only, const std::string& prompt = "hello") {
  return {{"prompt", prompt}, {"turns", json::array(1, only)}};
}

json::object tool_job(json::object first, const json::object& second) {
  first["tool_choice"] = "required";
  return {{"prompt", "hello"}, {"tool", weather}, {"turns", json::array{first, second}}};
}

std::string text_at(const json::value& result, std::string_view pointer) {
  return std::string(result.at_pointer(pointer).as_string());
}

/// One relay in front of all upstreams. Each is there once in each dialect, as in the model
/// "llama/messages".
class RelayClient : public testing::TestWithParam<Sdk> {
 protected:
  using Check = std::function<void(const json::value&)>;

  void SetUp() override {
    COCHAT_NEEDS(llama);
    COCHAT_NEEDS(python_sdk);
    COCHAT_NEEDS(node_sdk);
  }

  void add_upstream(const std::string& name, const std::string& url) {
    for (const char* api : {"chat", "responses", "messages"}) {
      const std::string model = name + '/' + api;
      upstreams_[model] = {{"base_url", url}, {"api", api}};
      models_[model] = json::array(1, json::object{{"upstream", model}});
    }
  }

  void expect(const std::string& name, json::object job, Check check) {
    jobs_[name] = std::move(job);
    checks_[name] = [check = std::move(check)](const json::value& result) {
      ASSERT_FALSE(result.as_object().contains("error"));
      for (const json::value& each : result.at("turns").as_array()) {
        EXPECT_EQ(each.at("streamed"), each.at("text"));
      }
      check(result);
    };
  }

  void expect_error(const std::string& name, json::object job, json::value status,
                    const std::string& words) {
    jobs_[name] = std::move(job);
    checks_[name] = [status = std::move(status), words](const json::value& result) {
      ASSERT_TRUE(result.as_object().contains("error"));
      if (!status.is_null()) {
        EXPECT_EQ(result.at_pointer("/error/status"), status);
      }
      EXPECT_THAT(text_at(result, "/error/message"), HasSubstr(words));
    };
  }

  void expect_of_llama(const std::string& api, std::int64_t prompt_tokens) {
    const std::string model = "llama/" + api;
    expect("text from " + model, text_job(turn(model, 16), "Hello"),
           [prompt_tokens](const json::value& result) {
             EXPECT_NE(text_at(result, "/turns/0/text"), "");
             EXPECT_EQ(result.at_pointer("/turns/0/is_cut"), true);
             EXPECT_EQ(result.at_pointer("/turns/0/tokens"), json::array({prompt_tokens, 16}));
           });
    expect("a tool of " + model, tool_job(turn("eager/" + api), turn(model, 4)),
           [](const json::value& result) {
             EXPECT_EQ(result.at_pointer("/turns/0/calls"), one_call);
             EXPECT_EQ(result.at_pointer("/turns/0/is_cut"), false);
             EXPECT_NE(text_at(result, "/turns/1/text"), "");
             EXPECT_GT(result.at_pointer("/turns/1/tokens/0").as_int64(),
                       result.at_pointer("/turns/0/tokens/0").as_int64());
           });
    expect_error("too long for " + model, text_job(turn(model), std::string(6000, 'x')), 400,
                 "context size");
  }

  /// Unlike a model with random weights, the mock shows what it was told.
  void expect_of_mock(const std::string& api) {
    const std::string model = "mock/" + api;
    expect("a tool of " + model, tool_job(turn(model), turn(model)), [](const json::value& result) {
      EXPECT_EQ(result.at_pointer("/turns/0/calls"), one_call);
      EXPECT_THAT(text_at(result, "/turns/1/text"), testing::EndsWith("A tool said: rain"));
      EXPECT_EQ(result.at_pointer("/turns/1/is_cut"), false);
    });
  }

  void expect_signed_reasoning(const std::string& model) {
    expect("reasoning of " + model, tool_job(turn(model), turn(model)),
           [](const json::value& result) {
             EXPECT_EQ(result.at_pointer("/turns/0/calls"), one_call);
             EXPECT_EQ(text_at(result, "/turns/1/text"), "Signed.");
           });
  }

  void expect_vectors() {
    const json::object job{{"model", "llama/chat"}, {"texts", {"hello", "a stream", "hello"}}};
    expect("vectors", job, [](const json::value& result) {
      const auto vectors = json::value_to<std::vector<std::vector<double>>>(result.at("vectors"));
      ASSERT_THAT(vectors, testing::AllOf(testing::SizeIs(3), testing::Each(testing::SizeIs(64))));
      const auto likeness = [&](std::size_t other) {
        return std::inner_product(vectors[0].begin(), vectors[0].end(), vectors[other].begin(),
                                  0.0);
      };
      EXPECT_NEAR(likeness(2), 1, 1e-4);
      EXPECT_LT(likeness(1), 0.999);
    });
  }

  void run_jobs() {
    const TempDir folder;
    const json::value config{{"upstreams", upstreams_}, {"models", models_}};
    Listening relay = Listening::cochat(
        {"relay", "--quiet", "--config", folder.write("relay.json", to_json(config))},
        {{"COCHAT_RELAY_KEY", "relay-key"}});
    const Sdk& sdk = GetParam();
    const Finished client = run_program(
        {sdk.program.ends_with(".py") ? peer_path("bin/python") : "node",
         source_path("tests/interop/server/clients/" + sdk.program), relay.url(), sdk.dialect},
        {{"NODE_PATH", peer_path("node_modules")}, {"OTEL_SDK_DISABLED", "true"}},
        to_json(json::value(jobs_)));
    relay.signal(SIGTERM);
    const Finished relayed = relay.finish();
    ASSERT_EQ(relayed.status, 0) << relayed.err;
    ASSERT_EQ(client.status, 0) << client.err;
    const json::value results = parse_json(client.out);
    for (const auto& [name, check] : checks_) {
      SCOPED_TRACE(name + ": " + to_json(results.at(name)));
      check(results.at(name));
    }
  }

 private:
  json::object upstreams_;
  json::object models_;
  json::object jobs_;
  std::map<std::string, Check> checks_;
};

TEST_P(RelayClient, GetsTextToolCallsUsageAndErrorsFromEveryDialect) {
  const LlamaServer llama({"--temp", "0", "--embeddings", "--pooling", "mean"});
  const LlamaServer eager({"--temp", "0"}, "eager");
  const Listening mock = Listening::cochat({"mock", "--quiet"});
  const ScriptServer signer(signing::script);
  const ScriptServer cutter([](Exchange& exchange) { exchange.respond(200, text_event("Half")); });
  add_upstream("llama", llama.url());
  add_upstream("eager", eager.url());
  add_upstream("mock", mock.url());
  add_upstream("signer", signer.url());
  add_upstream("cutter", cutter.url());

  asio::io_context io;
  const Usage unrelayed =
      run(io, Client(io.get_executor(), llama.config()).complete(tiny_request())).usage.value();
  for (const char* api : {"chat", "responses", "messages"}) {
    expect_of_llama(api, unrelayed.prompt_tokens.value());
    expect_of_mock(api);
  }
  if (GetParam().returns_reasoning) {
    expect_signed_reasoning("signer/responses");
    expect_signed_reasoning("signer/messages");
  }
  if (GetParam().dialect != "messages") expect_vectors();
  expect_error("an unknown model", text_job(turn("none")), 404, "mock/messages");
  expect_error("a cut-off upstream", text_job(turn("cutter/chat")), nullptr, "ended");
  run_jobs();
}

INSTANTIATE_TEST_SUITE_P(Sdks, RelayClient,
                         testing::Values(Sdk{"PythonChat", "openai_sdk.py", "chat"},
                                         Sdk{"PythonResponses", "openai_sdk.py", "responses"},
                                         Sdk{"NodeChat", "openai_sdk.cjs", "chat"},
                                         Sdk{"NodeResponses", "openai_sdk.cjs", "responses"},
                                         Sdk{"Anthropic", "anthropic_sdk.cjs", "messages"},
                                         // It has no place for reasoning in chat completions.
                                         Sdk{"AiChat", "ai_sdk.cjs", "chat", false},
                                         Sdk{"AiResponses", "ai_sdk.cjs", "responses"}),
                         testing::PrintToStringParamName());

}  // namespace cochat::test::relay_clients_tests
