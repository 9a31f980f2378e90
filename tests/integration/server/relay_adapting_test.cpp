#include <gmock/gmock.h>

#include <cochat/json.hpp>

#include "served.hpp"
#include "support/script_server.hpp"

namespace cochat::test::relay_adapting_tests {

namespace json = boost::json;
using testing::ElementsAre;

/// A server over a client whose upstream refuses what `complaint` has words for.
class RelayAdapting : public Served {
 protected:
  using Complaint = std::function<std::string(const json::value&)>;

  void relay_to(const Complaint& complaint, int status = 400) {
    upstream_.emplace([=](Exchange& exchange) {
      const std::string words = complaint(parse_json(exchange.request.body));
      if (words.empty()) return answer_with("Hi there")(exchange);
      exchange.respond(status, to_json(json::value{{"error", {{"message", words}}}}));
    });
    start(Client(io.get_executor(), upstream_->config()));
  }
  /// What each request that the upstream got has at `pointer`.
  std::vector<std::string> sent(std::string_view pointer) const {
    std::vector<std::string> found;
    for (const SeenRequest& request : upstream_->requests())
      found.push_back(to_json(parse_json(request.body).at_pointer(pointer)));
    return found;
  }
  int status_with_limit(int limit, const std::string& path = "/v1/messages") const {
    return ask(post_to(path, chat(R"(,"max_tokens":)" + std::to_string(limit)))).status();
  }
  static Complaint above(std::int64_t most, const std::string& words) {
    return [=](const json::value& body) {
      return body.at("max_tokens").as_int64() > most ? words : "";
    };
  }

 private:
  std::optional<ScriptServer> upstream_;
};

TEST_F(RelayAdapting, ATranslatedLimitIsLoweredToWhatTheUpstreamTakes) {
  relay_to(above(16384,
                 "max_tokens is too large. This model supports at most 16384 completion tokens."));
  for (const int limit : {128000, 128000, 100}) EXPECT_EQ(status_with_limit(limit), 200);
  EXPECT_EQ(status_with_limit(128000, "/v1/chat/completions"), 400);
  EXPECT_THAT(sent("/max_tokens"), ElementsAre("128000", "16384", "16384", "100", "128000"));
}

TEST_F(RelayAdapting, ARangeThatExcludesItsEndIsReadSo) {
  relay_to(above(65536,
                 "It has a maxOutputTokens value of 128000 but the supported range is from 1 "
                 "(inclusive) to 65537 (exclusive)."));
  EXPECT_EQ(status_with_limit(128000), 200);
  EXPECT_THAT(sent("/max_tokens"), ElementsAre("128000", "65536"));
}

TEST_F(RelayAdapting, AGuessedLimitDoesNotCutAnotherCallersThatMayFit) {
  relay_to(above(30000,
                 "This model's maximum context length is 32768 tokens. However, you requested "
                 "128000 output tokens."));
  for (const int limit : {128000, 20000}) EXPECT_EQ(status_with_limit(limit), 200);
  EXPECT_THAT(sent("/max_tokens"), ElementsAre("128000", "8192", "20000"));
}

TEST_F(RelayAdapting, ALimitForARenamedModelIsLoweredWithinItsDialectToo) {
  config.model_map = {{"m", "small"}};
  relay_to(above(16384, "max_tokens: 32000 > 16384, which is the maximum"));
  EXPECT_EQ(status_with_limit(32000, "/v1/chat/completions"), 200);
  EXPECT_THAT(sent("/max_tokens"), ElementsAre("32000", "16384"));
}

class CrowdedContext : public RelayAdapting, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(
    Wordings, CrowdedContext,
    testing::Values("'max_tokens' is too large: 32000. This model's maximum context length is "
                    "32768 tokens and your request has 26000 input tokens (32000 > 32768 - 26000).",
                    "This model's maximum context length is 32768 tokens. However, you requested "
                    "58000 tokens (20000 of text input, 6000 of tool input, 32000 in the output).",
                    "`inputs` tokens + `max_new_tokens` must be <= 32768. Given: 26000 `inputs` "
                    "tokens and 32000 `max_new_tokens`",
                    "input length and `max_tokens` exceed context limit: 26000 + 32000 > 32768",
                    "max_tokens must be at most 6768 for this prompt"));

TEST_P(CrowdedContext, LeavesThisCallItsRoomAndNoOtherCallALimit) {
  relay_to(above(6768, GetParam()));
  for (int i = 0; i < 2; ++i) EXPECT_EQ(status_with_limit(32000), 200);
  EXPECT_THAT(sent("/max_tokens"), ElementsAre("32000", "6768", "32000", "6768"));
}

TEST_F(RelayAdapting, AFullContextIsTheCallersToShorten) {
  relay_to(above(68,
                 "The maximum context length is 32768 tokens and your request has 32700 input "
                 "tokens, so max_tokens is too large."));
  EXPECT_EQ(status_with_limit(32000), 400);
  EXPECT_THAT(sent("/max_tokens"), ElementsAre("32000"));
}

TEST_F(RelayAdapting, TheEstimateCountsAPromptWhereverItStands) {
  relay_to([](const json::value&) { return ""; });
  const std::string text = '"' + std::string(30000, 'x') + '"';
  for (const std::string& item :
       {R"({"type":"additional_tools","tools":[{"type":"function","name":"f","description":)" +
            text + "}]}",
        R"({"type":"agent_message","content":[{"type":"input_text","text":)" + text + "}]}",
        R"({"type":"custom_tool_call","call_id":"c","name":"f","input":)" + text + '}'}) {
    ask(post_to("/v1/responses", R"({"model":"m","input":[)" + item + "]}"));
    EXPECT_GE(next_call().end.usage.value().prompt_tokens, 10000) << item.substr(0, 30);
  }
  ask(post(chat(R"(,"functions":[{"name":"f","description":)" + text + "}]")));
  EXPECT_GE(next_call().end.usage.value().prompt_tokens, 10000);
}

class OneSystemMessage : public RelayAdapting, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Statuses, OneSystemMessage, testing::Values(400, 404, 500));

TEST_P(OneSystemMessage, IsLearnedFromTheTemplatesComplaint) {
  relay_to(
      [](const json::value& body) {
        return body.at("messages").as_array().size() > 3
                   ? "Jinja Exception: System message must be at the beginning."
                   : "";
      },
      GetParam());
  const std::string body =
      R"({"model":"m","messages":[{"role":"developer","content":"A"},{"role":"system","content":"B"},
    {"role":"user","content":"C"},{"role":"system","content":"D"}]})";
  for (int i = 0; i < 2; ++i) EXPECT_EQ(ask(post(body)).status(), 200);
  const std::string joined =
      R"([{"role":"system","content":"A\n\nB"},{"role":"user","content":"C"},{"role":"user","content":"D"}])";
  EXPECT_THAT(sent("/messages"), ElementsAre(testing::Ne(joined), joined, joined));
}

TEST_F(RelayAdapting, NoStreamOptionTurnsTheUpstreamsUsageOff) {
  relay_to([](const json::value& body) {
    return body.at("stream_options").as_object().contains("odd")
               ? "Unknown parameter: 'stream_options.odd'."
               : "";
  });
  for (const char* options : {R"({"include_usage":false})", "{}", R"({"odd":1})", "null"})
    EXPECT_EQ(
        ask(post(chat(std::string(R"(,"stream":true,"stream_options":)") + options))).status(),
        200);
  EXPECT_THAT(sent("/stream_options/include_usage"), testing::Each("true"));
}

TEST_F(RelayAdapting, UsageThatNeverComesIsEstimatedForTheRecordAlone) {
  relay_to([](const json::value&) { return ""; });
  EXPECT_THAT(ask(post(chat())).body, testing::Not(testing::HasSubstr("prompt_tokens")));
  const Usage usage = next_call().end.usage.value();
  EXPECT_TRUE(usage.is_estimated);
  EXPECT_GT(usage.prompt_tokens, 0);
  EXPECT_EQ(usage.completion_tokens, 3);
}

}  // namespace cochat::test::relay_adapting_tests
