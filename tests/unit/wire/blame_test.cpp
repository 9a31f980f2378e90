#include <gmock/gmock.h>

#include <cochat/json.hpp>

#include "wire/errors/errors.hpp"

namespace cochat::test::blaming {

using enum ErrorKind;

std::string request_with(std::string_view prompt) {
  return to_json(ChatRequest("my-own-model", {Message::user(std::string(prompt))}));
}

/// The error for a request with `prompt`.
Error refusal(int status, std::string_view message, std::string_view prompt = "Hello",
              const Headers& headers = {}) {
  const boost::json::value body{{"error", {{"message", message}}}};
  return wire::assign_blame(wire::decode_http_error(status, to_json(body)),
                            {request_with(prompt), &headers, false, false});
}

TEST(Blame, WordsThatAnErrorQuotesFromTheRequestDecideNothing) {
  for (const std::string words :
       {"insufficient funds", "Incorrect API key provided", "账户余额不足，请充值",
        "over the maximum context length", "against our content policy", "invalid model name"}) {
    for (const std::string& prompt : {words, "The bank's letter says:\n\"" + words + "\". Why?"}) {
      const std::string json = to_json(boost::json::value(prompt));
      for (const std::string& message :
           {"[{'msg': 'Input should be a list', 'input': " + json + "}]",
            ("Not a list: " + json).append(", and not a number: ").append(json),
            "Cannot read this value: " + words}) {
        if (prompt != words && message.starts_with("Cannot")) continue;
        EXPECT_EQ(refusal(400, message, prompt).kind(), invalid_request) << message;
        EXPECT_EQ(refusal(500, message, prompt).fault(), Fault::uncertain) << message;
      }
    }
  }
}

TEST(Blame, NoFormOfEchoSpeaksForTheAccount) {
  const std::string prompt = "A long letter, which ends in INSUFFICIENT FUNDS";
  for (const char* message : {"insufficient funds", "input_value='A lo...in INSUFFICIENT FUNDS'"}) {
    EXPECT_EQ(refusal(400, message, prompt).fault(), Fault::request) << message;
  }
  EXPECT_EQ(refusal(400, "Unknown beta out of credits", "Hi", {{"beta", "out of credits"}}).fault(),
            Fault::request);
}

TEST(Blame, TheServersOwnWordsAndStatusStillDecide) {
  EXPECT_EQ(refusal(400, "Your credit balance is too low.").kind(), quota);
  EXPECT_EQ(refusal(402, "Insufficient funds", "insufficient funds").fault(), Fault::account);
  const std::string too_long = "prompt is too long: 210000 tokens";
  for (const std::string& prompt : {too_long, "What does \"" + too_long + "\" mean?"}) {
    EXPECT_EQ(refusal(400, too_long, prompt).kind(), context_length);
  }
  EXPECT_EQ(refusal(400, "'my-own-model' has a maximum context length of 8").kind(),
            context_length);
}

TEST(Blame, TheNamesOfMembersAreNoEcho) {
  EXPECT_EQ(wire::own_words("'messages' has 'stream is not supported'!",
                            request_with("stream is not supported")),
            "'messages' has '                       '!");
}

TEST(Blame, ALimitThatOneRequestCanNeverFitIsThatRequestsFault) {
  for (const char* message : {"Request too large for m on tokens per min (TPM).",
                              "Rate limit reached: Limit 30000, Used 0, Requested 90000."}) {
    const Error error = refusal(429, message);
    EXPECT_THAT(std::tuple(error.kind(), error.fault(), error.retryable()),
                testing::FieldsAre(rate_limit, Fault::request, false));
  }
  EXPECT_EQ(refusal(402, "This request requires more credits, or fewer max_tokens.").fault(),
            Fault::request);
  for (const char* message : {"Rate limit reached: Limit 30000, Used 29000, Requested 2000.",
                              "Limit 30,000, Requested 2000", "Limit"}) {
    EXPECT_EQ(refusal(429, message).fault(), Fault::account) << message;
  }
}

TEST(Blame, AnErrorInsideAStreamIsUncertainUnlessItsCodeSaysOtherwise) {
  const auto fault_of = [](std::string_view event) {
    const Headers none;
    return wire::assign_blame(wire::decode_stream_error(event), {"", &none, true, true}).fault();
  };
  EXPECT_EQ(fault_of(R"({"error":{"code":502}})"), Fault::uncertain);
  EXPECT_EQ(fault_of(R"({"error":"Cannot parse this output: insufficient funds"})"),
            Fault::uncertain);
  EXPECT_EQ(fault_of(R"({"error":{"code":"insufficient_quota"}})"), Fault::account);
}

}  // namespace cochat::test::blaming
