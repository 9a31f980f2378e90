// What each release wrote must go on opening whole. tests/unit/formats has the samples.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cochat/json.hpp>
#include <utility>

#include "integration/server/raw_caller.hpp"
#include "support/json_lines.hpp"
#include "support/listening.hpp"
#include "support/script_server.hpp"

namespace cochat::test::stored_files {

using testing::ElementsAre;
using testing::HasSubstr;

std::string sample(const std::string& name) { return source_path("tests/unit/formats/" + name); }

boost::json::value json_sample(const std::string& name) {
  return parse_json(read_file(sample(name)));
}

void fail_with_500(Exchange& exchange) { exchange.respond(500, "{}"); }

/// Whether a member's value differs from run to run.
bool varies(std::string_view name) {
  return std::ranges::any_of(std::array{"_ms", "_ns", "_per_s", "duration_s", "client_cpu_s",
                                        "date", "version", "answer", "warnings"},
                             [name](const char* ending) { return name.ends_with(ending); });
}

/// The objects in `today` may have more members than those in `stored`, but must have all of those.
void expect_all_of(const boost::json::value& stored, const boost::json::value& today) {
  if (const auto* items = stored.if_array()) {
    ASSERT_EQ(today.as_array().size(), items->size()) << to_json(today);
    for (std::size_t i = 0; i < items->size(); ++i) expect_all_of(stored.at(i), today.at(i));
  } else if (const auto* members = stored.if_object()) {
    for (const auto& [name, value] : *members) {
      SCOPED_TRACE(name);
      const boost::json::value* now = today.as_object().if_contains(name);
      ASSERT_NE(now, nullptr) << to_json(today);
      if (!varies(name)) expect_all_of(value, *now);
    }
  } else {
    EXPECT_EQ(today, stored);
  }
}

/// What follows the first question in a request of any dialect.
boost::json::value turns_in(const boost::json::value& request) {
  const char* name = request.as_object().contains("input") ? "input" : "messages";
  const boost::json::array& all = request.at(name).as_array();
  return boost::json::array(all.begin() + 1, all.end());
}

/// `server` must have got all that the release sent when it was given the sample `name`.
void expect_turns_of(const std::string& name, const ScriptServer& server) {
  expect_all_of(turns_in(json_sample("d5b40ba/sent/" + name)),
                turns_in(parse_json(server.requests().at(0).body)));
}

void refuse(Exchange& exchange) { exchange.respond(400, "{}"); }

TEST(StoredFiles, AChatGivesItsProviderEachCarriedTurnBackAndIsSavedAgainTheSame) {
  for (const std::string api : {"responses", "messages"}) {
    const std::string name = "chat_" + api + ".json";
    SCOPED_TRACE(name);
    const boost::json::value stored = json_sample("d5b40ba/" + name);
    const ScriptServer server(refuse);
    const TempDir folder;
    run_program({program_path("repl")},
                {{"COCHAT_API", api},
                 {"OPENAI_BASE_URL", server.url()},
                 {"ANTHROPIC_BASE_URL", server.url()}},
                "/model " + std::string(stored.at("model").as_string()) + "\n/load " +
                    sample("d5b40ba/" + name) + "\n/save " + folder.path("copy") + "\nThanks\n");
    expect_turns_of(name, server);
    EXPECT_EQ(parse_json(read_file(folder.path("copy"))), stored);
  }
}

/// The request in which a caller of the relay sends `answer` back, with the result of its call.
std::string next_request(const std::string& caller, const boost::json::value& answer) {
  namespace json = boost::json;
  json::array turns;
  turns.push_back(json::object{{"role", "user"}, {"content", "What is 6 × 7?"}});
  json::object body{{"model", "m"}};
  if (caller == "responses") {
    const json::array& output = answer.at("output").as_array();
    turns.insert(turns.end(), output.begin(), output.end());
    turns.push_back(json::object{{"type", "function_call_output"},
                                 {"call_id", output.back().at("call_id")},
                                 {"output", "42"}});
  } else if (caller == "messages") {
    const json::array& content = answer.at("content").as_array();
    json::array results;
    results.push_back(json::object{
        {"type", "tool_result"}, {"tool_use_id", content.back().at("id")}, {"content", "42"}});
    turns.push_back(json::object{{"role", "assistant"}, {"content", content}});
    turns.push_back(json::object{{"role", "user"}, {"content", results}});
    body["max_tokens"] = 100;
  } else {
    const json::value& message = answer.at_pointer("/choices/0/message");
    turns.push_back(message);
    turns.push_back(json::object{{"role", "tool"},
                                 {"tool_call_id", message.at_pointer("/tool_calls/0/id")},
                                 {"content", "42"}});
  }
  body[caller == "responses" ? "input" : "messages"] = std::move(turns);
  return post_to(caller == "chat" ? "/v1/chat/completions" : "/v1/" + caller,
                 to_json(json::value(body)));
}

TEST(StoredFiles, AWrapperThatACallerKeptReachesItsProviderUnwrapped) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"responses", "chat"},      {"messages", "chat"},      {"chat", "responses"},
      {"responses", "responses"}, {"messages", "responses"}, {"chat", "messages"},
      {"responses", "messages"}};
  for (const auto& [provider, caller] : cases) {
    const std::string name =
        std::string("relayed_").append(provider).append("_to_").append(caller).append(".json");
    SCOPED_TRACE(name);
    const ScriptServer server(refuse);
    const Listening relay =
        Listening::cochat({"relay", "--api", provider, "--base-url", server.url()});
    RawCaller(relay.port()).ask(next_request(caller, json_sample("d5b40ba/" + name)));
    expect_turns_of(name, server);
  }
}

/// A batch of the requests in varied spelling must find all of them answered in `output`.
void expect_nothing_to_send(const std::string& output, std::vector<std::string> flags) {
  const TempDir folder;
  const std::string stored = read_file(sample(output));
  const ScriptServer server(refuse);
  flags.insert(flags.begin(),
               {"batch", sample("e1a7624/spellings_input.jsonl"), "--base-url", server.url(),
                "--model", "gpt-5-mini", "--output", folder.write("out.jsonl", stored)});
  EXPECT_THAT(run_cochat(flags).err, HasSubstr("8 of 8 succeeded (8 earlier)"));
  EXPECT_EQ(server.connections(), 0U);
  EXPECT_EQ(read_file(folder.path("out.jsonl")), stored);
}

TEST(StoredFiles, ARequestKeepsItsHashHoweverItIsSpelled) {
  expect_nothing_to_send("e1a7624/spellings_output.jsonl",
                         {"--extra-body", R"({"top_k":5,"max_tokens":9})"});
}

TEST(StoredFiles, ARequestKeepsItsHashWithWhatTheFlagsAdd) {
  expect_nothing_to_send(
      "d5b40ba/spellings_output.jsonl",
      {"--system", "Be brief.", "--max-tokens", "5", "--temperature", "1", "--seed", "7",
       "--reasoning-effort", "low", "--schema", sample("d5b40ba/schema.json")});
}

TEST(StoredFiles, TheOutputOfATableStillMatchesEveryRow) {
  const TempDir folder;
  const std::string stored = read_file(sample("d5b40ba/table_output.jsonl"));
  const ScriptServer server(fail_with_500);
  std::vector<std::string> words{"batch", sample("d5b40ba/table.csv"), "--base-url", server.url()};
  words.insert(words.end(), {"--template", "Is this review positive or negative? {review}",
                             "--system", "Answer in one word.", "--id", "id"});
  words.insert(words.end(), {"--model", "gpt-5-mini", "--max-tokens", "5", "--temperature", "0.5"});
  words.insert(words.end(), {"--output", folder.write("out.jsonl", stored), "--table",
                             folder.path("table.jsonl"), "--max-pause", "0"});
  EXPECT_THAT(run_cochat(words).err, HasSubstr("2 of 2 succeeded (2 earlier)"));
  EXPECT_EQ(server.connections(), 0U);
  EXPECT_EQ(read_file(folder.path("out.jsonl")), stored);
  EXPECT_THAT(column(folder.path("table.jsonl"), "/answer"), ElementsAre("Positive", "Negative"));
}

TEST(StoredFiles, EveryMemberOfARelaysConfigTakesEffect) {
  const ScriptServer local(fail_with_500);
  const ScriptServer claude([](Exchange& exchange) {
    exchange.respond(200, R"({"type":"message","role":"assistant","stop_reason":"end_turn",)"
                          R"("content":[{"type":"text","text":"Hello"}]})");
  });
  std::string text = read_file(sample("d5b40ba/relay_config.json"));
  boost::replace_first(text, "http://127.0.0.1:1/v1", local.url());
  boost::replace_first(text, "http://127.0.0.1:2/v1", claude.url());
  const TempDir folder;
  const Listening relay = Listening::cochat(
      {"relay", "--max-retries", "0", "--config", folder.write("relay.json", text)},
      {{"CLAUDE_KEY", "its-own"}});
  const auto ask = [&relay](const std::string& model) {
    return run_cochat({"ask", "--base-url", relay.url(), "--max-retries", "0", "--seed", "7",
                       "--model", model, "Hi"});
  };

  EXPECT_EQ(ask("fast").out, "Hello\n");
  const boost::json::value first = parse_json(local.requests().at(0).body);
  EXPECT_EQ(first.at("model"), "qwen");
  EXPECT_EQ(first.at("seed"), 7);
  EXPECT_EQ(local.requests().at(0).target, "/v1/chat/completions?sig=abc");
  const SeenRequest second = claude.requests().at(0);
  EXPECT_EQ(second.target, "/v1/messages");
  EXPECT_EQ(second.headers.at("x-api-key"), "its-own");
  EXPECT_EQ(parse_json(second.body).at("model"), "claude-sonnet-5");

  ask("other");
  EXPECT_EQ(parse_json(local.requests().at(1).body).at("model"), "other");
}

TEST(StoredFiles, AProfileWithItsRecordsKeepsEveryMember) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 2)
      return exchange.respond(429, R"({"error":{"message":"Too many requests."}})");
    exchange.respond(
        200,
        text_event("Hel") + text_event("lo", "stop") +
            event(R"({"choices":[],"usage":{"prompt_tokens":12,"completion_tokens":2}})") +
            done_event,
        {{"Content-Type", "text/event-stream"}});
  });
  const TempDir folder;
  const Finished run =
      run_cochat({"profile", "--base-url", server.url(), "--model", "m", "--requests", "2",
                  "--json", "--records", folder.path("records")});
  expect_all_of(json_sample("e1a7624/profile_report.json"), parse_json(run.out));
  for (const std::size_t call : {0, 1}) {
    expect_all_of(parse_json(column(sample("e1a7624/profile_records.jsonl"), "").at(call)),
                  parse_json(column(folder.path("records"), "").at(call)));
  }
}

TEST(StoredFiles, ASweepWithItsReportsAndRecordsKeepsEveryMember) {
  const TempDir folder;
  const Finished run =
      run_cochat({"profile", "--dry-run", "--sweep", "--slo-ttft", "600", "--max-load", "1", "-n",
                  "2", "--prompt-tokens", "12", "--max-tokens", "3", "--json", "--records",
                  folder.path("records")});
  expect_all_of(json_sample("d5b40ba/sweep_report.json"), parse_json(run.out));
  expect_all_of(parse_json(column(sample("d5b40ba/sweep_records.jsonl"), "").at(0)),
                parse_json(column(folder.path("records"), "").at(0)));
}

}  // namespace cochat::test::stored_files
