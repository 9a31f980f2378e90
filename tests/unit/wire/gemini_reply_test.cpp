#include "crossing.hpp"
#include "support/gemini.hpp"

namespace cochat::test::gemini_replies {

Decoded read(const std::string& body, std::size_t choices = 1) {
  return decode(body, in_dialect("gemini", {.choices = choices}));
}

std::string ending(const std::string& reason) {
  return gemini_event("", R"(,"finishReason":")" + reason + '"');
}

std::string usage_event(const std::string& counts) {
  return event(R"({"usageMetadata":{)" + counts + "}}");
}

const std::string words = gemini_event(R"({"text":"Hi"})");

/// A stream with one call, whose arguments come in these pieces.
Decoded read_pieces(const std::vector<std::string>& pieces) {
  std::string body = gemini_event(R"({"functionCall":{"name":"f","willContinue":true}})");
  for (const std::string& piece : pieces)
    body +=
        gemini_event(R"({"functionCall":{"willContinue":true,"partialArgs":[{)" + piece + "}]}}");
  return read(body + gemini_saying(R"({"functionCall":{}})"));
}

TEST(GeminiReply, HasOneFinishReasonAfterAllElse) {
  for (const auto& [sent, given] :
       std::vector<std::pair<std::string, std::string>>{{"STOP", "stop"},
                                                        {"CONTINUATION", "length"},
                                                        {"MODEL_ARMOR", "content_filter"},
                                                        {"SPII", "content_filter"},
                                                        {"OTHER", "OTHER"},
                                                        {"NOVEL", "NOVEL"}}) {
    const Decoded decoded =
        read(words + ending(sent) + ending("STOP") + usage_event(R"("totalTokenCount":3)"));
    EXPECT_EQ(std::ranges::count_if(decoded.chunks,
                                    [](const ChatChunk& each) { return !!each.finish_reason(); }),
              1);
    EXPECT_EQ(decoded.chunks.back().finish_reason().name(), given);
    EXPECT_EQ(ended_early(decoded.chunks.back().finish_reason()),
              sent != "STOP" && sent != "NOVEL");
  }
  EXPECT_EQ(read(words + ending("TOO_MANY_TOOL_CALLS") + ending("STOP")).error, ErrorKind::server);
}

TEST(GeminiReply, IsCutUnlessAReasonStandsAtItsProperEnd) {
  const std::string open_call =
      gemini_event(R"({"functionCall":{"name":"f","willContinue":true}})");
  for (const std::string& body :
       {words + ending("FINISH_REASON_UNSPECIFIED"), ending("STOP") + words,
        ending("STOP") + gemini_event(R"({"executableCode":{"code":"1"}})"),
        open_call + ending("STOP"), usage_event(R"("totalTokenCount":3)")}) {
    EXPECT_EQ(read(body).error, ErrorKind::truncated) << body;
  }
  Delivery broken = in_dialect("gemini");
  broken.failure.emplace(ErrorKind::connection, "reset");
  EXPECT_EQ(decode(words + ending("STOP"), broken).error, ErrorKind::truncated);
  EXPECT_EQ(read(words + ending("STOP"), 2).error, ErrorKind::truncated);
  EXPECT_EQ(
      read(ending("STOP") + gemini_event(R"({"text":"","thoughtSignature":"s"})") + done_event)
          .error,
      std::nullopt);

  const ChatCompletion cut = read(open_call + ending("MAX_TOKENS")).answer();
  EXPECT_EQ(cut.finish_reason(), FinishReason::length);
  EXPECT_TRUE(cut.to_message().tool_calls.empty());
}

TEST(GeminiReply, MayBeOneBodyOrAListButNoOtherDialect) {
  const std::string whole = gemini_saying(R"({"text":"!"})").substr(6);
  EXPECT_EQ(read(whole).answer().text(), "!");
  EXPECT_EQ(read('[' + words.substr(6) + ',' + whole + ']').answer().text(), "Hi!");
  for (const std::string& other :
       {text_event("a", "stop"), claude_saying({"a"}), std::string(R"({"choices":[]})")})
    EXPECT_THAT(read(other).message, HasSubstr("not in the dialect \"gemini\""));
}

TEST(GeminiReply, PutsPiecesOfArgumentsAtTheirPaths) {
  const Decoded decoded =
      read_pieces({R"("jsonPath":"$.rows[0].name","stringValue":"Ad","willContinue":true)",
                   R"("jsonPath":"$.rows[1]","numberValue":0.5)",
                   R"("jsonPath":"$.rows[0].name","stringValue":"a")",
                   R"("jsonPath":"$['it\\'s \"a.b\"'][0][0]","boolValue":true)",
                   R"("jsonPath":"$[\"\\u00e9\"]","nullValue":null)"});
  EXPECT_EQ(decoded.answer().tool_calls()[0].arguments,
            R"({"rows":[{"name":"Ada"},0.5],"it's \"a.b\"":[[true]],"é":null})");
  for (const std::string path :
       {"$.a[1]", "$.a[-1]", "$[0]", "$.n.b", "$.n[0]", "$", "a", "$.", "$['a", "$.a["}) {
    EXPECT_EQ(read_pieces({R"("jsonPath":"$.n","numberValue":1)",
                           R"("numberValue":1,"jsonPath":")" + path + '"'})
                  .error,
              ErrorKind::malformed)
        << path;
  }
  std::string deep = "$";
  while (deep.size() < 2000) deep += ".a";
  EXPECT_EQ(read_pieces({R"("numberValue":1,"jsonPath":")" + deep + '"'}).error, ErrorKind::limit);
}

TEST(GeminiReply, HoldsNoMoreOfArgumentsOrCitationsThanAnEventMay) {
  Delivery small = in_dialect("gemini");
  small.limits.event_bytes = 4000;
  std::string body = gemini_event(R"({"functionCall":{"name":"f","willContinue":true}})");
  std::string indices = "0";
  for (int i = 0; i < 100; ++i) {
    body += gemini_event(
        R"({"functionCall":{"willContinue":true,"partialArgs":[{"jsonPath":"$.a","willContinue":true,"stringValue":")" +
        std::string(50, 'x') + "\"}]}}");
    indices += ",0";
  }
  EXPECT_EQ(decode(body, small).error, ErrorKind::limit);
  small.limits.event_bytes = 20000;
  body = gemini_event(
      "", gemini_stop + R"(,"groundingMetadata":{"groundingChunks":[{"web":{"uri":")" +
              std::string(999, 'u') + R"("}}],"groundingSupports":[{"groundingChunkIndices":[)" +
              indices + "]}]}");
  EXPECT_EQ(decode(body, small).error, ErrorKind::limit);
}

TEST(GeminiReply, TheLastUsageReplacesAllEarlierOnes) {
  const Decoded decoded = read(
      gemini_event(
          R"({"text":"a"})", "",
          R"(,"usageMetadata":{"promptTokenCount":99,"cachedContentTokenCount":90,"thoughtsTokenCount":50})") +
      gemini_event("", gemini_stop,
                   R"(,"usageMetadata":{"promptTokenCount":10,"toolUsePromptTokenCount":5,
        "candidatesTokenCount":2,"thoughtsTokenCount":3,"totalTokenCount":20,"trafficType":"ON_DEMAND_FLEX",
        "promptTokensDetails":[{"modality":"TEXT","tokenCount":6},{"modality":"AUDIO","tokenCount":4}]})") +
      usage_event(R"("trafficType":"ON_DEMAND")"));
  EXPECT_EQ(decoded.chunks.front().usage().value().completion_tokens, 50);
  Usage expected(15, 5);
  expected.reasoning_tokens = 3;
  expected.cached_tokens = 0;
  expected.prompt_audio_tokens = 4;
  expected.service_tier = "flex";
  Usage usage = decoded.answer().usage.value();
  EXPECT_EQ(std::exchange(usage.extra, {}).at("toolUsePromptTokenCount"), 5);
  EXPECT_EQ(usage, expected);
}

TEST(GeminiReply, ThatFailsStillHasItsUsage) {
  const Decoded decoded =
      read(words + usage_event(R"("promptTokenCount":4,"candidatesTokenCount":70)") +
           event(R"({"error":{"code":503,"message":"Overloaded"}})"));
  EXPECT_EQ(decoded.error, ErrorKind::server);
  EXPECT_EQ(decoded.answer().usage, Usage(4, 70));
}

TEST(GeminiReply, CitesBytesOfItsTextWithTheSourcesOfAllEvents) {
  const auto grounding = [](const std::string& chunks, const std::string& supports) {
    return R"(,"groundingMetadata":{"groundingChunks":[)" + chunks + R"(],"groundingSupports":[)" +
           supports + "]}";
  };
  const std::string one = R"({"web":{"uri":"one","title":"One"}})";
  const std::string two = R"({"retrievedContext":{"title":"Two","text":"Quoted"}})";
  const std::string first = R"({"segment":{"endIndex":5},"groundingChunkIndices":[0]})";
  const std::string second =
      R"({"segment":{"startIndex":7,"endIndex":99},"groundingChunkIndices":[1,7]})";
  const std::string start = gemini_event(R"({"text":"Été "})", grounding(one, first));
  const auto expect_citations = [&](const std::string& last) {
    const ChatCompletion answer =
        read(start +
             gemini_event(R"({"text":"日本"},{"text":"","thoughtSignature":"s"})",
                          gemini_stop + last +
                              R"(,"citationMetadata":{"citations":[{},{"uri":"v"},{"uri":"v"}]})"))
            .answer();
    std::vector<std::string> cited;
    for (const Citation& each : answer.citations())
      cited.push_back(each.url + each.quote + ':' +
                      std::string(answer.text().substr(each.begin, each.end - each.begin)));
    EXPECT_THAT(cited, ElementsAre("one:Été", "Quoted:日本", "v:"));
    EXPECT_EQ(
        answer.choices[0].extra.at("groundingMetadata").at("groundingChunks").as_array().size(),
        2U);
  };
  expect_citations(grounding(two, second));
  expect_citations(grounding(one + ',' + two, first + ',' + second));
}

TEST(GeminiReply, ASegmentMayCountFromTheStartOfItsPart) {
  const ChatCompletion answer =
      read(
          gemini_event(
              R"({"text":"I look. "},{"text":"It is big."})",
              gemini_stop +
                  R"(,"groundingMetadata":{"groundingChunks":[{"web":{"uri":"u"}}],"groundingSupports":[
      {"segment":{"partIndex":1,"startIndex":3,"endIndex":9,"text":"is big"},"groundingChunkIndices":[0]}]})"))
          .answer();
  const Citation cited = answer.citations().at(0);
  EXPECT_EQ(answer.text().substr(cited.begin, cited.end - cited.begin), "is big");
}

TEST(GeminiReply, CitationsStayWithTheirTextForACallerOfResponses) {
  const Decoded decoded = read(
      words +
      gemini_event(
          R"({"text":"","thoughtSignature":"s"})",
          gemini_stop + R"(,"citationMetadata":{"citationSources":[{"uri":"v","endIndex":2}]})"));
  const json::value output = parse_json(served_in("responses", decoded.chunks, false)).at("output");
  EXPECT_EQ(output.as_array().size(), 1U);
  EXPECT_EQ(output.at_pointer("/0/content/0/annotations/0/end_index"), 2);
}

TEST(GeminiReply, HasItsIdentityLogProbabilitiesAndServerTools) {
  const ChatCompletion answer =
      read(
          gemini_event(
              R"({"toolCall":{"toolType":"GOOGLE_SEARCH_WEB","id":"s"}},{"toolResponse":{"id":"s"}},{"text":"a"},{"novel":1})",
              gemini_stop +
                  R"(,"logprobsResult":{"chosenCandidates":[{"token":"a"}],"topCandidates":[{"candidates":[{"token":"b","logProbability":-2}]}]})",
              R"(,"responseId":"r","modelVersion":"m","createTime":"1970-01-01T00:01:00.5Z")"))
          .answer();
  EXPECT_EQ(answer.id + answer.model + std::to_string(answer.created), "rm60");
  const TokenLogprob& token = answer.choices[0].logprobs.content.at(0);
  EXPECT_EQ(token.logprob, 0);
  EXPECT_EQ(token.top.at(0), TokenLogprob("b", -2));
  std::vector<TurnItem::Kind> kinds;
  for (const TurnItem& item : answer.choices[0].message.turn.items) kinds.push_back(item.kind);
  using enum TurnItem::Kind;
  EXPECT_THAT(kinds, ElementsAre(server_call, server_result, text, other));
  EXPECT_EQ(answer.choices[0].message.turn.items[0].name, "google_search_web");
}

TEST(GeminiReply, KeepsItsCandidatesApart) {
  const std::string second =
      gemini_event(R"({"functionCall":{"name":"f"}})", gemini_stop + R"(,"index":1)");
  const ChatCompletion answer = read(second + words + ending("MAX_TOKENS"), 2).answer();
  EXPECT_EQ(answer.text(), "Hi");
  EXPECT_EQ(answer.finish_reason(), FinishReason::length);
  EXPECT_EQ(answer.choices.at(1).finish_reason, FinishReason::tool_calls);
  EXPECT_EQ(read(gemini_event("", R"(,"index":2)"), 2).error, ErrorKind::malformed);
}

}  // namespace cochat::test::gemini_replies
