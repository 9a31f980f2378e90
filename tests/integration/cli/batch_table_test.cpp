#include <gmock/gmock.h>

#include <array>
#include <filesystem>

#include "echo_server.hpp"
#include "support/json_lines.hpp"
#include "support/process.hpp"

namespace cochat::test::batch_table {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Words = std::vector<std::string>;

const std::string mark = "\xEF\xBB\xBF";

void echo_any(Exchange& exchange) {
  const std::string prompt = prompt_of(exchange);
  if (prompt == "fail") return exchange.respond(400, R"({"error":{"message":"no"}})");
  exchange.respond(200, R"({"usage":{"prompt_tokens":7,"completion_tokens":3},)"
                        R"("choices":[{"finish_reason":"stop","message":{"content":)" +
                            to_json(boost::json::value(prompt)) + "}}]}");
}

class BatchTable : public testing::Test {
 protected:
  /// Runs a batch of a file with these bytes, or of standard input for the name "-".
  Finished run(const std::string& name, const std::string& bytes, Words flags) {
    const ScriptServer server(echo_any);
    flags.insert(flags.begin(), {"batch", name == "-" ? name : folder.write(name, bytes), "-o",
                                 output, "--base-url", server.url(), "-m", "m", "-c", "1"});
    Finished done = run_cochat(flags, {}, name == "-" ? bytes : "");
    sent.clear();
    prompts.clear();
    for (const SeenRequest& request : server.requests()) {
      sent.push_back(parse_json(request.body));
      prompts.push_back(request_from_json(sent.back()).messages.back().content);
    }
    return done;
  }
  /// The prompts of a first run, which must succeed.
  Words prompts_of(const std::string& name, const std::string& bytes, const Words& flags) {
    std::filesystem::remove(output);
    const Finished done = run(name, bytes, flags);
    EXPECT_EQ(done.status, 0) << done.err;
    return prompts;
  }
  /// Why nothing was sent.
  std::string refusal(const std::string& name, const std::string& bytes, const Words& flags) {
    const Finished done = run(name, bytes, flags);
    EXPECT_EQ(done.status, 2) << bytes;
    EXPECT_THAT(sent, IsEmpty());
    return done.err;
  }

  TempDir folder;
  std::string output = folder.path("out.jsonl");
  std::string table = folder.path("table.csv");
  std::vector<boost::json::value> sent;
  Words prompts;
  const Words by_text{"--template", "{text}"};
};

TEST_F(BatchTable, SendsOnlyTheTemplatesAndTheFlags) {
  const std::string schema = folder.write("schema.json", R"({"type": "object"})");
  const Finished done =
      run("in.csv", "text,label,role\nHi,secret,poet\n",
          {"--template", R"({{"q": {text}}})", "--system", "Be a {role}", "--max-tokens", "5",
           "--temperature", "0.5", "--reasoning-effort", "low", "--schema", schema});
  EXPECT_THAT(done.err, HasSubstr("the answer is not JSON"));
  EXPECT_THAT(sent, ElementsAre(parse_json(R"({"model": "m", "stream": false, "max_tokens": 5,
      "temperature": 0.5, "reasoning_effort": "low", "response_format": {"type": "json_schema",
      "json_schema": {"name": "answer", "schema": {"type": "object"}, "strict": false}},
      "messages": [{"role": "system", "content": "Be a poet"},
                   {"role": "user", "content": "{\"q\": Hi}"}]})")));
}

TEST_F(BatchTable, ATableReadsTheSameHoweverItWasSaved) {
  const std::string lines =
      "{\"id\": 1, \"text\": \"é, x\"}\n{\"id\": 2, \"text\": \"b\\n\\\"c\\\"\"}\n";
  const std::vector<std::pair<std::string, std::string>> files{
      {"in.csv", "id,text\n1,\"é, x\"\n2,\"b\n\"\"c\"\"\"\n"},
      {"IN.CSV", mark + "ID,Text\r\n1,\"é, x\"\r\n2,\"b\r\n\"\"c\"\"\""},
      {"in.csv", "sep=;\rid;text;;\r;;;\r1;é, x;;\r\r2;\"b\r\"\"c\"\"\";;\r"},
      {"in.csv", "Text,\n\"May\" 2026,\n,\nid,text\n1,\"é, x\"\n2,\"b\n\"\"c\"\"\"\n"},
      {"in.csv", "id, text\n1, \"é, x\"\n" + mark + "id, text\n2, \"b\n\"\"c\"\"\"\n"},
      {"in.csv", "Notes, in one column\ntext\né, x\n\"b\n\"\"c\"\"\"\n"},
      {"in.csv", "\"the\nid\",text\n1,\"é, x\"\n2,\"b\n\"\"c\"\"\"\n"},
      {"in.txt", "id\ttext\n1\té, x\n2\t\"b\n\"\"c\"\"\"\n"},
      {"-", "text|id\né, x|1\n\"b\n\"\"c\"\"\"\n"},
      {"in.csv", "```csv\nid,text\n1,\"é, x\"\n2,\"b\n\"\"c\"\"\"\n```\n"},
      {"in.jsonl", lines},
      {"-", mark + "\n" + lines},
      {"in.json", "[\r\n {\r\n  \"Text\": \"é, x\"\r\n },{\"text\": \"b\\n\\\"c\\\"\"}]"}};
  EXPECT_THAT(prompts_of(files[0].first, files[0].second, by_text),
              ElementsAre("é, x", "b\n\"c\""));
  for (const auto& [name, bytes] : files) {
    const Finished done = run(name, bytes, by_text);
    EXPECT_THAT(done.err, HasSubstr("2 of 2 succeeded (2 earlier)")) << bytes;
  }
}

TEST_F(BatchTable, ReadsCellsAsTheyAre) {
  EXPECT_THAT(prompts_of("in.csv", "n,text\n1,  5\" nail\n", by_text), ElementsAre("  5\" nail"));
  EXPECT_THAT(prompts_of("in.tsv", "n\ttext\n1\t\"No,\" I said\n2\t\"Yes\"\n", by_text),
              ElementsAre("\"No,\" I said", "\"Yes\""));
  EXPECT_THAT(prompts_of("in.csv", "ВОПРОС,n\nда,1\n", {"--template", "{вопрос}"}),
              ElementsAre("да"));
  EXPECT_THAT(prompts_of("in.jsonl", R"({"a": 0.5, "b": null, "c": [true]})",
                         {"--template", "{a}/{b}/{c}"}),
              ElementsAre("0.5//[true]"));
  EXPECT_THAT(prompts_of("-", "[INFO] a,\"b\r\n\r\n c", {"--template", "<{line}>"}),
              ElementsAre("<[INFO] a,\"b>", "< c>"));
  EXPECT_THAT(prompts_of("in.json", R"(["a", "b"])", {"--template", "{line}"}),
              ElementsAre("a", "b"));
}

TEST_F(BatchTable, StrayQuotesJoinNeitherRowsNorCellsOfATsvFile) {
  EXPECT_THAT(
      prompts_of("in.tsv", "n\ttext\n1\t\"a\n\n2\tb\n3\t27\"\n4\t\"c\nd\"\n5\t\"e\tf\"\n", by_text),
      ElementsAre("\"a", "b", "27\"", "c\nd", "e\tf"));
  EXPECT_THAT(prompts_of("in.tsv", "text\tsize\n\"a\t1\"\nb\t\"2\ntext\tsize\nc\"\t3\n", by_text),
              ElementsAre("\"a", "b", "c\""));
  EXPECT_THAT(prompts_of("in.tsv", "text\n\"a\nb\"\n", by_text), ElementsAre("a\nb"));
  EXPECT_THAT(prompts_of("in.csv", "n,text\n1,\"a\n2,b\"\n", by_text), ElementsAre("a\n2,b"));
}

TEST_F(BatchTable, ALastRowOfTotalsIsSkipped) {
  for (const std::string last :
       {"Total;;7", " GRAND TOTAL: ;1.234,50 €;(3%)\n;;\n", ";sum;1.2E+5", "Totals"}) {
    std::filesystem::remove(output);
    EXPECT_THAT(run("in.csv", "text;a;b\nSum;1;2\nx;1;2\n" + last, by_text).err,
                HasSubstr("the totals row on line 4 is skipped"));
    EXPECT_THAT(prompts, ElementsAre("Sum", "x"));
  }
  for (const std::string last : {"Total Recall;;7", "Total;loss;7", "Total;e;7", "Summer;1;2"}) {
    EXPECT_THAT(prompts_of("in.csv", "text;a;b\n" + last, by_text),
                ElementsAre(last.substr(0, last.find(';'))));
  }
  EXPECT_THAT(prompts_of("in.tsv", "text\tn\n\"a\t1\nb\"\t2\nTotal\t3\n", by_text),
              ElementsAre("\"a", "b\""));
}

TEST_F(BatchTable, NumbersStayAsTheyAreWritten) {
  table = folder.path("table.jsonl");
  const std::string rows = R"({"id": 89014103211118510720, "n": [1.10, {"a\"1": -0}, "2.0\\"]}
      {"id": 89014103211118510721, "n": 1E+400})";
  EXPECT_THAT(prompts_of("in.jsonl", rows, {"--template", "{n}", "--id", "id", "--table", table}),
              ElementsAre(R"([1.10,{"a\"1":-0},"2.0\\"])", "1E+400"));
  EXPECT_THAT(column(output, "/custom_id"),
              ElementsAre("89014103211118510720", "89014103211118510721"));
  EXPECT_THAT(read_file(table), HasSubstr(R"({"id":89014103211118510721,"n":1E+400,"answer")"));

  table = folder.path("table.csv");
  prompts_of("in.jsonl", R"({"custom_id": 89014103211118510720, "prompt": "a", "top_p": 0.50})",
             {"--table", table});
  EXPECT_EQ(sent.at(0).at("top_p"), 0.5);
  EXPECT_THAT(read_file(table), HasSubstr(R"("89014103211118510720","a","0.50","a")"));
}

TEST_F(BatchTable, ARowMayBeLongerThanABlock) {
  std::string text;
  for (int i = 0; i < 50'000; ++i) text += "€";
  EXPECT_TRUE(prompts_of("in.csv", "text\n" + text, by_text) == Words{text});
  EXPECT_TRUE(prompts_of("in.json", R"([{"text":")" + text + "\"}]", by_text) == Words{text});
}

TEST_F(BatchTable, AnotherEncodingNeedsItsMarkOrItsName) {
  EXPECT_THAT(refusal("in.csv", "text\na\ncaf\xE9\n", by_text),
              HasSubstr("line 3 is not UTF-8; name its encoding, as in --encoding"));
  EXPECT_THAT(refusal("in.jsonl", "{\"prompt\": \"caf\xE9\"}", {}), HasSubstr("--encoding"));
  EXPECT_THAT(refusal("in.txt", "a\0b\0"s, {"--template", "{line}"}), HasSubstr("--encoding"));
  EXPECT_THAT(refusal("in.jsonl", "", {"--encoding", "klingon"}), HasSubstr("is not known"));
  EXPECT_THAT(prompts_of("in.jsonl", "{\"prompt\": \"\x80\"}", {"--encoding", "windows-1252"}),
              ElementsAre("€"));
  EXPECT_THAT(prompts_of("in.txt", "\xFF\xFEq\0\t\0n\0\r\0\n\0\xE9\0\t\0"s,
                         {"--template", "{q}", "--encoding", "latin1"}),
              ElementsAre("é"));
}

TEST_F(BatchTable, SaysWhatIsWrongBeforeAnythingIsSent) {
  const std::vector<std::array<std::string, 3>> cases{
      {"in.csv", "Title\nid;question\n1;a, b, c\n",
       R"(there is no column "text"; the columns are "id", "question")"},
      {"in.jsonl", "{\"text\": \"a\"}\n{\"id\": 2}\n",
       R"(line 2: there is no column "text"; the columns are "id")"},
      {"in.txt", "One\nTwo\n", "plain text has only the column \"line\""},
      {"in.csv", "id,kind\n1,\n2,text\n", R"(the columns are "id", "kind"; if those are a title)"},
      {"in.csv", "text,text\na,b\n", "several columns are named \"text\""},
      {"in.csv", "id,text\n1,a\n2,b, c\n", "line 3: it has 3 cells and the header 2"},
      {"in.csv", "id,text\n1,\"a\n2,b\n", "line 2: a cell's quote is never closed"},
      {"in.csv", "id,text\n1,\"a\n2,\"b\"\n", "line 2: a cell starts with a quote"},
      {"in.tsv", "id\ttext\n1\t\"a\nb\"\n2\t\"c\" d\n", "line 3: it has too few cells"},
      {"in.json", "[{\"text\": \"a\"},\n", "the array has no end"},
      {"in.jsonl", "{\"text\": é}\n{\"text\": \"a\"}\n7", "line 1: bad JSON at column 10"},
      {"in.jsonl", "{\"text\": é}\n{\"text\": \"a\"}\n7", "line 3: each row must be"},
      {"in.csv", "", "has no header"},
      {"in.xlsx", "PK", "save it as CSV"}};
  for (const auto& [name, bytes, message] : cases) {
    EXPECT_THAT(refusal(name, bytes, by_text), HasSubstr(message));
  }
  const std::vector<std::pair<Words, std::string>> flags{
      {{"--template", "Hi"}, "names no column"},
      {{"--template", "{text"}, "{{ for a brace"},
      {{"--template", R"({text} as {"a": 1})"}, "write {{"},
      {{"--template", "{text}", "--id", "id"}, R"(line 3: custom_id "1" is also that of line 2)"},
      {{"--template", "{text}", "--id", "id"}, R"(line 4: the column "id" is empty)"},
      {{"--template", "{text}", "--shard", "0/2"}, "K from 1 to N"},
      {{"--template", "{text}", "--table", folder.path("in.csv")}, "would overwrite"},
      {{"--template", "{text}", "--table", output}, "would overwrite"},
      {{"--template", "{text}", "--table", folder.path("a.xlsx")}, "must end in .csv"},
      {{"--template", "{text}", "--table", folder.path("none/a.csv")}, "cannot write"}};
  for (const auto& [each, message] : flags) {
    EXPECT_THAT(refusal("in.csv", "id,text\n1,a\n1,b\n,c\n", each), HasSubstr(message));
  }
  EXPECT_FALSE(std::filesystem::exists(output));
}

TEST_F(BatchTable, WarnsOfWhatItSkipsOrSendsEmpty) {
  EXPECT_THAT(run("in.csv", "Title\nid,text\n1,\n", {"--template", "Q: {text}"}).err,
              AllOf(HasSubstr("above the header on line 2"), HasSubstr("is empty on line 3")));
  EXPECT_THAT(prompts, ElementsAre("Q: "));
  output = folder.path("empty.jsonl");
  EXPECT_THAT(run("in.csv", "id,text\n", by_text).err, HasSubstr("has no rows"));
}

TEST_F(BatchTable, TheTableHasEachRowWithItsResultAsText) {
  const Finished done = run("in.csv", "text;answer\n=1+1;@x\nfail;-2\n\"- a\n\"\"b\"\"\";\n",
                            {"--template", "{text}", "--table", table});
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.err, AllOf(HasSubstr("14 prompt tokens and 6 completion tokens"),
                              HasSubstr("the table adds answer_2")));
  EXPECT_EQ(read_file(table),
            mark + R"("text","answer","answer_2","finish_reason","error","prompt_tokens",)"
                   "\"completion_tokens\"\r\n"
                   R"("'=1+1","'@x","'=1+1","stop",,"7","3")"
                   "\r\n"
                   R"("fail","-2",,,"HTTP 400: no",,)"
                   "\r\n"
                   "\"'- a\n\"\"b\"\"\",,\"'- a\n\"\"b\"\"\",\"stop\",,\"7\",\"3\"\r\n");
}

TEST_F(BatchTable, ATableInJsonLinesKeepsEachValue) {
  table = folder.path("table.jsonl");
  prompts_of("-", R"({"text": "=a", "tags": [1]})", {"--template", "{text}", "--table", table});
  EXPECT_EQ(parse_json(read_file(table)), parse_json(R"({"text": "=a", "tags": [1], "answer": "=a",
      "finish_reason": "stop", "error": null, "prompt_tokens": 7, "completion_tokens": 3})"));
}

TEST_F(BatchTable, AnswersOutliveChangesToWhatIsNotSent) {
  table = folder.path("table.jsonl");
  const Words flags{"--template", "{text}", "--id", "id", "--table", table};
  prompts_of("in.csv", "id,text,label\nx,a,1\ny,b,1\nz,c,1\n", flags);
  EXPECT_EQ(run("in.csv", "id,text,label\nz,c,2\nw,d,2\ny,b,2\n", flags).status, 0);
  EXPECT_THAT(prompts, ElementsAre("d"));
  EXPECT_THAT(column(table, "/answer"), ElementsAre("c", "d", "b"));
  EXPECT_THAT(column(table, "/label"), ElementsAre("2", "2", "2"));
  EXPECT_THAT(column(output, "/custom_id"), ElementsAre("z", "w", "y", "x"));
  EXPECT_THAT(run("in.csv", "id,text\nx,a\n", flags).err,
              HasSubstr("1 of 1 succeeded (1 earlier)"));
  for (const char* other : {"id,text\nx,a\ny,changed\n", "id,text\nnew,a\n"}) {
    EXPECT_THAT(refusal("in.csv", other, flags), HasSubstr("another request"));
  }
}

TEST_F(BatchTable, ATrialGrowsAndShardsJoin) {
  const std::string rows = "text\n1\n2\n\n3\n4\n5\n";
  EXPECT_THAT(prompts_of("in.csv", rows, {"--template", "{text}", "--shard", "2/2"}),
              ElementsAre("2", "4"));
  const std::string second = read_file(output);
  EXPECT_THAT(
      prompts_of("in.csv", rows, {"--template", "{text}", "--shard", "1/2", "--limit", "4"}),
      ElementsAre("1", "3"));
  folder.write("out.jsonl", second + read_file(output));
  EXPECT_EQ(run("in.csv", rows, by_text).status, 0);
  EXPECT_THAT(prompts, ElementsAre("5"));
  EXPECT_EQ(run("in.csv", rows, {"--template", "{text}", "--limit", "2"}).status, 0);
  EXPECT_EQ(column(output, "/custom_id"), numerals(5));
}

TEST_F(BatchTable, SendsAColumnOfMessagesInEitherForm) {
  const Finished done = run("in.jsonl", R"(
      {"chat": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}], "who": "poet"}
      {"chat": "[{\"role\": \"system\", \"content\": \"Own\"}]", "who": "cook"})",
                            {"--messages", "chat", "--system", "Be a {who}"});
  EXPECT_THAT(done.err, HasSubstr("line 2 end with an answer"));
  ASSERT_EQ(sent.size(), 2U);
  EXPECT_EQ(sent[0].at("messages"), parse_json(R"([{"role": "system", "content": "Be a poet"},
      {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}])"));
  EXPECT_EQ(sent[1].at("messages"), parse_json(R"([{"role": "system", "content": "Own"}])"));
  EXPECT_THAT(refusal("in.csv", "chat\nHi\n", {"--messages", "chat"}), HasSubstr("line 2: in the"));
}

TEST_F(BatchTable, WithoutATemplateItWarnsOnceOfOtherMembers) {
  const Finished done = run("in.jsonl", R"({"custom_id": "a", "prompt": "a", "label": 1, "seed": 1}
      {"method": "POST", "body": {"prompt": "b", "label": 2, "system": "s"}})",
                            {});
  EXPECT_THAT(done.err, testing::StartsWith(R"(cochat: warning: members that OpenAI's API lacks )"
                                            R"(are being sent: "label", "system"; )"));
  EXPECT_THAT(done.err.substr(done.err.find('\n')), Not(HasSubstr("warning")));
  EXPECT_EQ(sent.at(1).at("label"), 2);
  for (const char* bytes : {"id,prompt\n1,a\n", R"([{"prompt": "a"}])", R"({"text": "a"})"}) {
    EXPECT_THAT(refusal("in", bytes, {}), HasSubstr("--template"));
  }
}

TEST_F(BatchTable, FlagsFillInWhatARequestLacks) {
  prompts_of("in.jsonl", R"({"key": "k", "prompt": "a"}
      {"key": 2, "messages": [{"role": "system", "content": "Own"}], "temperature": 1,
       "max_completion_tokens": 9})",
             {"--system", "{x}", "--max-tokens", "5", "--temperature", "0", "--id", "key"});
  EXPECT_THAT(column(output, "/custom_id"), ElementsAre("k", "2"));
  ASSERT_EQ(sent.size(), 2U);
  EXPECT_EQ(sent[0].at_pointer("/messages/0/content"), "{x}");
  EXPECT_EQ(sent[0].at("max_tokens"), 5);
  EXPECT_EQ(sent[0].at("temperature").to_number<double>(), 0);
  EXPECT_EQ(sent[1], parse_json(R"({"model": "m", "stream": false, "temperature": 1,
      "max_completion_tokens": 9, "messages": [{"role": "system", "content": "Own"}]})"));
  EXPECT_THAT(
      refusal("in.jsonl", R"({"key": "k", "prompt": "a"})",
              {"--system", "{x}", "--max-tokens", "4", "--temperature", "0", "--id", "key"}),
      HasSubstr("another request"));
}

TEST_F(BatchTable, StoredOutputStillResumes) {
  folder.write("out.jsonl",
               read_file(source_path("tests/unit/formats/e1a7624/batch_output.jsonl")));
  const ScriptServer server(echo_any);
  const Finished done =
      run_cochat({"batch", source_path("tests/unit/formats/e1a7624/batch_input.jsonl"), "-o",
                  output, "--base-url", server.url()});
  EXPECT_THAT(done.err, HasSubstr("3 of 3 succeeded (2 earlier)"));
}

TEST_F(BatchTable, ARowsHashIsThatOfTheSameRequestInAFile) {
  prompts_of("in.jsonl", R"({"prompt": "Say a", "max_tokens": 5})", {});
  EXPECT_THAT(run("in.csv", "text\na", {"--template", "Say {text}", "--max-tokens", "5"}).err,
              HasSubstr("1 of 1 succeeded (1 earlier)"));
}

}  // namespace cochat::test::batch_table
