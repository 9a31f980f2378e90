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
