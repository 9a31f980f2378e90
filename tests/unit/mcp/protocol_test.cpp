#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cochat/json.hpp>
#include <random>

#include "base/base64.hpp"
#include "mcp/protocol/line_decoder.hpp"
#include "mcp/protocol/result.hpp"
#include "mcp/protocol/tool_list.hpp"
#include "mcp/protocol/tool_names.hpp"
#include "mcp/protocol/tool_schema.hpp"
#include "support/errors.hpp"
#include "support/patterns.hpp"

namespace cochat::test::mcp_protocol_test {

using namespace mcp;
using testing::ElementsAre;
using testing::HasSubstr;

json::object object(std::string_view text) { return parse_json(text).as_object(); }

TEST(McpMessages, OnlyJsonRpcIsAMessage) {
  for (const char* text : {"", "Ready", "42", "[db] up", "{", R"({"id": 1, "result": {}})",
                           R"({"jsonrpc": "2.0", "id": 1})", "[1, []]"})
    EXPECT_TRUE(parse_messages(text).empty()) << text;
  const std::vector<Incoming> batch = parse_messages(
      "\xEF\xBB\xBF"
      R"([{"jsonrpc": "2.0", "id": 1, "error": null, "result": {"t": "\ud83d caf)"
      "\xE9"
      R"("}}, 7,
      {"jsonrpc": "2.0", "id": 2, "error": {"code": -5, "message": "No", "data": {"why": 1}}},
      {"jsonrpc": "2.0", "id": 3, "result": null}, {"jsonrpc": "2.0", "method": "m"}])");
  ASSERT_EQ(batch.size(), 4U);
  EXPECT_EQ(batch[0].body.at("t"), "\uFFFD caf\uFFFD");
  EXPECT_STREQ(batch[1].error->what(), R"(No ({"why":1}))");
  EXPECT_EQ(code_of(*batch[1].error), -5);
  EXPECT_EQ(batch[2].error->kind(), ErrorKind::malformed);
  EXPECT_EQ(batch[3].method, "m");
}

TEST(McpMessages, AResponseThatIsTooDeepFailsItsCall) {
  const auto messages =
      parse_messages(R"({"jsonrpc": "2.0", "result": {"a": )" + std::string(500, '[') +
                     std::string(500, ']') + R"(}, "id": 7})");
  ASSERT_EQ(messages.size(), 1U);
  EXPECT_EQ(messages[0].id, 7);
  EXPECT_THAT(messages[0].error->what(), HasSubstr("too deep"));
}

struct Lines final : LineDecoder::Sink {
  void on_line(std::string_view line) override { seen.emplace_back(line); }
  void on_lost_response(Incoming response) override {
    seen.push_back("lost " + to_json(response.id));
  }
  std::vector<std::string> seen;
};

TEST(McpLines, AnySplitFindsTheIdOfALineThatIsTooLong) {
  const std::string filler = R"({"id": 9, "t": "\\\"}{)" + std::string(100, 'x') + "\"}";
  const std::string text =
      "one\n"
      R"({"jsonrpc": "2.0", "result": )" +
      filler +
      R"(, "id": 1})"
      "\n\n"
      R"({"jsonrpc": "2.0", "id": 2, "result": )" +
      filler +
      "}\n"
      R"({"jsonrpc": "2.0", "id": 3, "method": "m", "params": )" +
      filler + "}\ntwo\nhalf";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    LineDecoder decoder(60);
    Lines lines;
    for (std::size_t at = 0; at < text.size(); at += size)
      decoder.add(text.substr(at, size), lines);
    ASSERT_THAT(lines.seen, ElementsAre("one", "lost 1", "", "lost 2", "two")) << size;
  }
}

TEST(McpNames, FitAndEndInAHashOnlyIfTheyMust) {
  const std::string long_name(70, 'n');
  const std::vector<ToolNames::Key> tools{
      {"my docs", "résumé.get"}, {"1password", "get"}, {"s", "a.b"}, {"s", "a_b"},
      {"s", long_name},          {long_name, "search"}};
  ToolNames names;
  names.add(tools);
  EXPECT_EQ(names.of(tools[0]), "my_docs__r_sum__get");
  EXPECT_EQ(names.of(tools[1]), "_1password__get");
  // Recordings and saved chats hold these, so they must not change.
  EXPECT_EQ(names.of(tools[2]), "s__a_b_4265197b");
  EXPECT_EQ(names.of(tools[3]), "s__a_b_7f5c4329");
  EXPECT_THAT(names.of(tools[4]), MatchesPattern("s__n{52}_[0-9a-f]{8}"));
  EXPECT_THAT(names.of(tools[5]), MatchesPattern("n{47}__search_[0-9a-f]{8}"));

  const std::vector<ToolNames::Key> later{{"my.docs", "résumé.get"}};
  names.add(later);
  EXPECT_EQ(names.of(tools[0]), "my_docs__r_sum__get");
  EXPECT_THAT(names.of(later[0]), MatchesPattern("my_docs__r_sum__get_[0-9a-f]{8}"));
}

TEST(McpNames, AreValidDistinctAndTheSameInAnyOrder) {
  std::mt19937 random(7);
  const auto word = [&] {
    std::string text(random() % 4 == 0 ? 60 : 0, 'w');
    for (auto size = 1 + random() % 3; size > 0; --size) text += "a_.-1"[random() % 5];
    return text;
  };
  std::set<ToolNames::Key> distinct;
  while (distinct.size() < 1000) distinct.emplace(word(), word());
  std::vector<ToolNames::Key> tools(distinct.begin(), distinct.end());
  ToolNames names;
  ToolNames again;
  names.add(tools);
  std::ranges::shuffle(tools, random);
  again.add(tools);
  std::set<std::string> given;
  for (const ToolNames::Key& tool : tools) {
    ASSERT_THAT(names.of(tool), MatchesPattern("[A-Za-z_][A-Za-z0-9_-]{0,63}"));
    ASSERT_EQ(names.of(tool), again.of(tool));
    ASSERT_TRUE(given.insert(names.of(tool)).second);
  }
}

TEST(McpSchemas, ChangeOnlyWhatProvidersRefuse) {
  for (
      const auto& [given, wanted] : std::vector<std::pair<const char*, const char*>>{
          {"{}", R"({"type": "object", "properties": {}})"},
          {R"({"type": ["object", "null"], "properties": null, "required": null})",
           R"({"type": "object", "properties": {}})"},
          {R"({"properties": {"items": {"type": ["array", "null"], "default": {"type": "array"}}},
                "$defs": {"a": {"anyOf": [{"type": "array", "items": {"type": "array"}}]}}})",
           R"({"type": "object", "properties": {"items": {"type": ["array", "null"], "items": {}, "default": {"type": "array"}}},
                "$defs": {"a": {"anyOf": [{"type": "array", "items": {"type": "array", "items": {}}}]}}})"},
          {R"({"properties": {"id": {"type": "string"}}, "allOf": [{"required": ["id"]}], "oneOf": [
                  {"properties": {"k": {"const": 1}, "a": {}, "id": {"const": "x"}}, "required": ["k", "a"]},
                  {"$ref": "#/$defs/b"}], "$defs": {"b": {"properties": {"k": {"const": 2}}, "required": ["k"], "allOf": [{"$ref": "#/$defs/b"}]}}})",
           R"({"type": "object", "required": ["id", "k"], "properties": {"id": {"type": "string"}, "a": {}, "k": {"anyOf": [{"const": 1}, {"const": 2}]}},
                "$defs": {"b": {"properties": {"k": {"const": 2}}, "required": ["k"], "allOf": [{"$ref": "#/$defs/b"}]}}})"},
          {R"({"anyOf": [{"properties": {"a": {}, "b": {"$ref": "#/anyOf/0/properties/a"}}}]})",
           R"({"type": "object", "properties": {"a": {}, "b": {"$ref": "#/$defs/root-branches/anyOf/0/properties/a"}},
                "$defs": {"root-branches": {"anyOf": [{"properties": {"a": {}, "b": {"$ref": "#/$defs/root-branches/anyOf/0/properties/a"}}}]}}})"},
          {R"({"anyOf": [{"$ref": "http://127.0.0.1:1/x"}, {"properties": {"a": {}}, "required": ["a"]}]})",
           R"({"type": "object", "properties": {"a": {}}})"}}) {
    EXPECT_EQ(schema_for_model(object(given)), object(wanted)) << given;
  }
}

Incoming page(std::string_view result) {
  Incoming message;
  message.body = object(result);
  message.bytes = result.size();
  return message;
}

TEST(McpList, FollowsEachCursorOnceAndLeavesOutBadTools) {
  ToolList list("s", 10, 10'000, true);
  EXPECT_EQ(list.add_page(page(
                R"({"nextCursor": "", "tools": [{"name": "a", "title": "A", "inputSchema": {}}, 7,
      {"name": "bare"}, {"name": "text", "inputSchema": {"type": "string"}},
      {"name": "task", "inputSchema": {}, "execution": {"taskSupport": "required"}},
      {"name": "deep", "inputSchema": {"items": {"type": "string", "x-mcp-header": "A"}}}]})")),
            "");
  EXPECT_EQ(
      list.add_page(page(R"({"nextCursor": "", "tools": [{"name": "a", "inputSchema": {}}]})")),
      std::nullopt);
  const ListedTools tools = list.take({});
  ASSERT_EQ(tools.size(), 1U);
  EXPECT_EQ(tools[0]->description, "A");
  EXPECT_THAT(list.warnings, ElementsAre(HasSubstr("no name"), HasSubstr("no inputSchema"),
                                         HasSubstr("x-mcp-header"), HasSubstr("only as a task"),
                                         HasSubstr("not that of an object")));
}

TEST(McpList, IsBoundedInPagesAndBytes) {
  const auto failure = [](std::size_t pages, std::size_t bytes) {
    ToolList list("s", pages, bytes, false);
    return std::string(error_of([&] {
                         for (int i = 0; i < 4; ++i)
                           list.add_page(page(R"({"nextCursor": ")" + std::to_string(i) + "\"}"));
                       }).what());
  };
  EXPECT_THAT(failure(4, 1000), HasSubstr("max_pages (4)"));
  EXPECT_THAT(failure(1000, 50), HasSubstr("message_bytes (50)"));
}

TEST(McpHeaders, MirrorOnlyWhatIsThere) {
  const MirroredHeaders marks(
      object(R"({"properties": {"n": {"type": "integer", "x-mcp-header": "N"},
      "o": {"properties": {"b": {"type": ["boolean", "null"], "x-mcp-header": "B"}}}}})"));
  EXPECT_EQ(marks.of(object(R"({"n": 42.0, "o": {"b": false}})")),
            (Headers{{"Mcp-Param-N", "42"}, {"Mcp-Param-B", "false"}}));
  EXPECT_EQ(marks.of(object(R"({"n": null, "o": 1})")), Headers());
  EXPECT_EQ(header_value("a b"), "a b");
  for (const std::string text : {"", " a", "a\t", "é", "=?base64?x?="})
    EXPECT_EQ(header_value(text), with_base64("=?base64?", text) + "?=");
}

TEST(McpResults, TextKeepsItsOrderAndOtherMediaIsNamed) {
  const Message output = output_of(
      object(R"({"structuredContent": {"a": 1}, "content": [{"type": "text", "text": "one"},
      {"type": "resource", "resource": {"uri": "n://1", "text": "two"}},
      {"type": "resource_link", "name": "Three", "uri": "data:text/plain;base64,QUJD"},
      {"type": "image", "mimeType": "image/png", "data": "QUJD"}, {"type": "video", "data": "!"}]})"));
  EXPECT_EQ(output.content,
            "one\ntwo\n[A link: Three data:text/plain;base64]\n"
            "[Content of the type \"image\" (image/png) cannot be shown.]\n"
            "[Content of the type \"video\" cannot be shown.]");
  EXPECT_TRUE(output.parts.empty());
  EXPECT_EQ(output_of(object(R"({"structuredContent": {"a": 0.5}})")).content, R"({"a":0.5})");
  EXPECT_EQ(output_of({}).content, "[The result is empty.]");
}

TEST(McpResults, AnImageHasTheTypeOfItsBytes) {
  const std::string blocks = R"("content": [{"type": "text", "text": "before"},
      {"type": "image", "mimeType": "image/png", "data": "R0lGODlh"}, {"type": "text", "text": "after"}]})";
  EXPECT_THAT(output_of(object('{' + blocks)).parts,
              ElementsAre(ContentPart::text("before"), ContentPart::image("GIF89a", "image/gif"),
                          ContentPart::text("after")));
  const Message failure = output_of(object(R"({"isError": true, )" + blocks));
  EXPECT_TRUE(failure.is_error && failure.parts.empty());
  EXPECT_THAT(failure.content, MatchesPattern("before.*image.*after"));
}

}  // namespace cochat::test::mcp_protocol_test
