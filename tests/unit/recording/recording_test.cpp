#include <cochat/adaptors.hpp>
#include <cochat/json.hpp>
#include <cochat/recording.hpp>
#include <cochat/tool_loop.hpp>
#include <filesystem>
#include <random>

#include "support/files.hpp"
#include "support/patterns.hpp"
#include "support/scripted.hpp"
#include "support/system.hpp"

namespace cochat::test::recording_test {

using testing::HasSubstr;
using testing::Not;

class Recording : public Scripted {
 protected:
  void record(std::vector<DryRunReply> replies) {
    script(std::move(replies));
    client = with_recording(client, path);
  }
  std::string said(const std::string& text) { return std::string(answer(asking(text)).text()); }
  std::string failure_of(const std::string& text) {
    return error_of([&] { said(text); }).what();
  }
  std::string refusal_of(const std::string& bytes) {
    return error_of([&] { replay(folder.write("other", bytes)); }).what();
  }

  TempDir folder;
  const std::string path = folder.path("calls.jsonl");
  const std::string header = R"({"format":"cochat.recording","version":1})"
                             "\n";
};

/// A chunk in which no member has its default.
ChatChunk full_chunk() {
  const boost::json::object extra{{"x", boost::json::array{1, "é\n"}}};
  Usage usage(3, 4);
  usage.cached_tokens = usage.cache_write_tokens = usage.long_cache_write_tokens = 1;
  usage.reasoning_tokens = usage.prompt_audio_tokens = usage.completion_audio_tokens = 0;
  usage.cost = usage.upstream_cost = 0.25;
  usage.service_tier = "flex";
  usage.is_estimated = true;
  usage.extra = extra;
  Turn turn;
  turn.api = Api::messages;
  turn.host = "h";
  for (int kind = 0; kind <= static_cast<int>(TurnItem::Kind::other); ++kind) {
    TurnItem& item = turn.items.emplace_back();
    item.kind = static_cast<TurnItem::Kind>(kind);
    item.position = item.begin = item.end = kind;
    item.is_finished = item.is_withdrawn = kind % 2 == 0;
    item.id = item.name = item.binding = "b";
    item.native = extra;
  }
  Logprobs logprobs;
  TokenLogprob& token = logprobs.content.emplace_back("t", -0.5);
  token.bytes = {0, 255};
  token.top.emplace_back("u", std::nan(""));
  token.extra = logprobs.extra = extra;
  logprobs.refusal = logprobs.content;
  ToolCallDelta call(2, "id", "name", "{");
  call.extra = extra;
  ChoiceDelta choice(1);
  choice.set_role(Role("critic"))
      .set_content("c")
      .set_reasoning("r")
      .set_reasoning_member("thought");
  choice.set_refusal("no").set_tool_calls({call}).set_turn(turn).set_logprobs(logprobs);
  choice.set_finish_reason(FinishReason("odd")).set_extra(extra).set_message_extra(extra);
  return ChatChunk(choice)
      .add_choice(ChoiceDelta())
      .set_usage(usage)
      .set_id("i")
      .set_model("m")
      .set_created(7)
      .set_extra(extra);
}

Error full_error() {
  ErrorDetails details;
  details.status = 429;
  details.provider_type = details.provider_code = details.param = details.request_id =
      details.body = "p";
  details.retry_after = std::chrono::seconds(2);
  details.timeout = TimeoutKind::idle;
  details.retryable = false;
  details.fault = Fault::request;
  return {ErrorKind::rate_limit, "too fast", details};
}

/// Makes a call of each kind, and expects the answers of the dry run.
void expect_all_calls(asio::io_context& io, const Client& client) {
  EXPECT_EQ(run(io, client.complete(asking("Whole"))).text(), "All of it.");
  EXPECT_EQ(run(io, to_vector(client.stream(asking("Full")))).front(), full_chunk());
  const Consumer broken(io, client.stream(asking("Broken")));
  EXPECT_EQ(merged(broken.items).text(), "Half");
  EXPECT_EQ(broken.failure, ErrorKind::truncated);
  const Error error = error_of(io, client.complete(asking("Refused")));
  const auto members = [](const Error& each) {
    const ErrorDetails& all = each.details();
    return std::tuple(each.kind(), std::string(each.what()), all.status, all.provider_type,
                      all.provider_code, all.param, all.request_id, all.body, all.retry_after,
                      all.timeout, each.retryable(), each.fault());
  };
  EXPECT_EQ(members(error), members(full_error()));
  EXPECT_EQ(run(io, to_vector(take(client.stream(asking("Left")), 1))).size(), 1U);
  EmbedRequest texts("e", {"a", "b", "c"});
  texts.batch_size = 2;
  texts.dimensions = 3;
  const Client dry(std::make_shared<DryRunBackend>());
  EXPECT_EQ(run(io, client.embed(texts)), run(io, dry.embed(texts)));
  EXPECT_EQ(run(io, client.count_tokens(asking("Count"))), 6);
  EXPECT_EQ(run(io, client.list_models()).at(0).id, "dry-run");
}

TEST_F(Recording, PlaysEveryKindOfCallBackExactly) {
  record({DryRunReply("All of it."), DryRunReply().chunk(full_chunk()),
          DryRunReply("Half").fail(Error(ErrorKind::truncated, "cut")),
          DryRunReply().fail(full_error()), DryRunReply("One two three")});
  expect_all_calls(io, client);
  expect_all_calls(io, replay(path));
  EXPECT_TRUE(is_private(path));
}

TEST_F(Recording, OfVersionOneStillPlays) {
  expect_all_calls(io, replay(source_path("tests/unit/recording/version_1.jsonl")));
}

TEST_F(Recording, MatchesByRequestAndUsesEachAnswerOnceFromTheLatestRunBack) {
  record({DryRunReply("Old a"), DryRunReply("Old b")});
  said("a");
  said("b");
  record({DryRunReply("First a"), DryRunReply("Second a")});
  said("a");
  said("a");
  client = replay(path);
  EXPECT_EQ(run(io, collect(client.stream(ChatRequest({Message::user("b")})))).text(), "Old b");
  EXPECT_EQ(said("a"), "First a");
  EXPECT_EQ(said("a"), "Second a");
  EXPECT_EQ(said("a"), "Old a");
  EXPECT_THAT(failure_of("a"),
              HasSubstr("more often than in " + path + ", where its last answer is on line 6"));
}

TEST_F(Recording, ShowsWhereARequestDiffersFromTheNearest) {
  record({});
  const std::string start(100, '.');
  answer(ChatRequest("other", {Message::user("Hi"), Message::user("Ho")}));
  said(start + "noon");
  client = replay(path);
  EXPECT_THAT(
      failure_of(start + "night"),
      HasSubstr("on line 3, differs at messages[0].content: the call has ...\"" + start.substr(71) +
                "night\", and the recording ...\"" + start.substr(71) + "noon\""));
  ChatRequest warmer = asking(start + "noon");
  warmer.temperature = 0.7;
  EXPECT_THAT(error_of([&] { answer(warmer); }).what(),
              HasSubstr("temperature: the call has 0.7, and the recording nothing"));
  EXPECT_THAT(error_of(io, client.list_models()).what(),
              HasSubstr("no call of the kind list_models"));
}

TEST_F(Recording, PlaysALoopWhoseIdsWereMadeUp) {
  record({DryRunReply().reasoning("Hm").fail(Error(ErrorKind::truncated, "cut")),
          DryRunReply().chunk(ChatChunk(ChoiceDelta().set_tool_calls({{0, "", "refund", "{}"}}))),
          DryRunReply("Refunded.")});
  const std::vector tools{
      Tool("refund", "", [](const ToolCall& call) { return "Under the key " + call.id; })};
  const auto end_with = [&](const Client& one) {
    return run(io, collect(run_tools(one, std::make_shared<ChatRequest>(asking("Hi")), tools)));
  };
  const LoopEnd live = end_with(client);
  const LoopEnd played = end_with(replay(path));
  EXPECT_EQ(played.last, live.last);
  EXPECT_EQ(played.spent, live.spent);
}

TEST_F(Recording, HoldsNoSecretAndStillMatches) {
  record({DryRunReply("Yes.")});
  ChatRequest request = asking("My key is sk-proj-hunter2hunter2hunter2hunter2");
  request.temperature = 0.1 + 0.2;
  request.extra =
      parse_json(R"({"mcp_servers": [{"authorization_token": "hunter2"}]})").as_object();
  CallOptions options;
  options.api_key = "hunter2";
  options.headers = {{"X-Token", "hunter2"}};
  run(io, client.complete(request, options));
  EXPECT_THAT(read_file(path), Not(HasSubstr("hunter2")));
  EXPECT_EQ(run(io, replay(path).complete(request)).text(), "Yes.");
}

TEST_F(Recording, NamesTheLineOfAMistake) {
  const std::string chat = header + "\r\n" + R"({"operation":"chat",)";
  for (const auto& [bytes, words] : std::vector<std::pair<std::string, std::string>>{
           {"", "line 1: it is not a recording"},
           {"\nname,prompt\n", "line 2: it is not a recording"},
           {R"({"format":"cochat.recording","version":2})", "line 1: its version is 2"},
           {chat + R"("chunks":[{"cho)", "line 3: bad JSON at column 36"},
           {chat + R"("chunks":[{},{"choices":[{"content":1}]}]})",
            "line 3: chunks[1].choices[0].content must be a text"},
           {chat + R"("chunk":[]})", "line 3: the member chunk is unknown"},
           {chat + R"("error":{"kind":"worry"}})", "line 3: error.kind must be a name"},
           {chat + R"("error":{}})", "line 3: error.kind is missing"},
           {header + "{}", "line 2: operation must be"},
           {header + "[]", "line 2: it must be an object"}}) {
    EXPECT_THAT(refusal_of(bytes), HasSubstr("other: " + words));
  }
  EXPECT_THAT(error_of([&] { replay(folder.path("none")); }).what(), HasSubstr("No such file"));
  EXPECT_THAT(error_of([&] { replay(folder.path()); }).what(), HasSubstr("Is a directory"));
}

TEST_F(Recording, ReadsAFileAsAnEditorSavesItAndAddsToIt) {
  folder.write("calls.jsonl",
               "\xEF\xBB\xBF\r\n" + header.substr(0, header.size() - 1) + "\r\n \r\n" +
                   R"({"request": {"messages": [{"content": "a", "role": "user"}], "model": "m"}, )"
                   R"("operation": "chat", "chunks": [{"choices": [{"content": "Typed"}]}]})");
  record({DryRunReply("Added")});
  said("b");
  client = replay(path);
  EXPECT_EQ(said("a") + said("b"), "TypedAdded");
}

TEST_F(Recording, NeverWritesIntoAnotherFile) {
  for (const std::string bytes :
       {"My notes", "{}\n", R"({"format":"cochat.recording","version":2})",
        R"({"format":"cochat.recording",)"}) {
    const std::string other = folder.write("other", bytes);
    EXPECT_THAT(error_of([&] { with_recording(client, other); }).what(), HasSubstr("line 1"));
    EXPECT_EQ(read_file(other), bytes);
  }
}

TEST_F(Recording, ThatIsDamagedAnywhereIsReadOrRefusedByLine) {
  const std::string whole = read_file(source_path("tests/unit/recording/version_1.jsonl"));
  std::mt19937 random(25);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::vector<std::string> pieces{"", "-", "9e99", "null", "\"", "[", "}", "\n", "\xFF", "0"};
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes = whole;
    const std::size_t at = random() % bytes.size();
    const std::size_t size = random() % 4;
    try {
      replay(folder.write("other", bytes.replace(at, size, pieces[random() % pieces.size()])));
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), ContainsPattern("other: line [0-9]+: ")) << trial;
    }
  }
}

TEST_F(Recording, KeepsWhyEachRouteFailedWhichALoopGoesBy) {
  ErrorDetails details;
  details.routes.emplace_back("small", Error(ErrorKind::context_length, "too long"));
  record({DryRunReply().fail(Error(ErrorKind::server, "all failed", details))});
  failure_of("Hi");
  client = replay(path);
  const Error error = error_of([&] { said("Hi"); });
  ASSERT_EQ(error.details().routes.size(), 1);
  EXPECT_EQ(error.details().routes[0].route, "small");
  EXPECT_EQ(error.details().routes[0].error.kind(), ErrorKind::context_length);
}

TEST_F(Recording, KeepsATimeInMilliseconds) {
  record({DryRunReply().chunk(ChatChunk("Hi").set_created(1'800'000'000'000))});
  const ChatCompletion live = answer(asking("Hi"));
  EXPECT_EQ(run(io, replay(path).complete(asking("Hi"))), live);
}

}  // namespace cochat::test::recording_test
