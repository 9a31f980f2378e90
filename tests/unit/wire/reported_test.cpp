// Each file in replies/ shows a fault from a public bug report: NAME.body is the bytes, and
// NAME.json has the status, the report's address and the expected result, which is model-labelled.

#include <filesystem>

#include "base/json_access.hpp"
#include "events.hpp"
#include "support/dialects.hpp"
#include "support/files.hpp"
#include "wire/errors/errors.hpp"

namespace cochat::test::reported {

void expect_choice(const Choice& got, const json::value& want) {
  EXPECT_EQ(got.message.content, text_of(member(&want, "content")));
  EXPECT_EQ(got.message.reasoning, text_of(member(&want, "reasoning")));
  EXPECT_EQ(got.message.refusal, text_of(member(&want, "refusal")));
  EXPECT_EQ(got.finish_reason.name(), text_of(member(&want, "finish_reason")));
  const json::value* calls = member(&want, "tool_calls");
  ASSERT_EQ(got.message.tool_calls.size(), calls != nullptr ? calls->as_array().size() : 0);
  for (std::size_t i = 0; i < got.message.tool_calls.size(); ++i) {
    const ToolCall& call = got.message.tool_calls[i];
    const json::object flat{{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}};
    for (const auto& [name, value] : calls->at(i).as_object()) EXPECT_EQ(flat.at(name), value);
  }
}

void expect_result(const Decoded& decoded, const json::value& want) {
  if (const json::value* error = member(&want, "error")) {
    ASSERT_TRUE(decoded.error);
    const json::value& kind = error->at("kind");
    const json::array kinds = kind.is_array() ? kind.get_array() : json::array(1, kind);
    EXPECT_EQ(std::ranges::count(kinds, json::value(to_string(*decoded.error))), 1)
        << decoded.message << " is not of kind " << kind;
    EXPECT_THAT(decoded.message,
                HasSubstr(std::string(text_of(member(error, "message_contains")))));
    return;
  }
  ASSERT_EQ(decoded.message, "");
  const ChatCompletion answer = decoded.answer();
  ASSERT_EQ(answer.choices.size(), want.at("choices").as_array().size());
  for (const Choice& choice : answer.choices)
    expect_choice(choice, want.at("choices").at(choice.index));
  EXPECT_EQ(answer.usage.value_or(Usage()).completion_tokens.value_or(0),
            integer_of(member(member(&want, "usage"), "completion_tokens")).value_or(0));
}

TEST(ReportedReplies, EachGivesItsExpectedResult) {
  int count = 0;
  for (std::filesystem::path path :
       std::filesystem::recursive_directory_iterator(source_path("tests/unit/wire/replies"))) {
    if (path.extension() != ".json") continue;
    SCOPED_TRACE(path.stem());
    const json::value sample = parse_json(read_file(path_text(path)));
    const std::string body = read_file(path_text(path.replace_extension(".body")));
    const int status = sample.at("status").to_number<int>();
    const Error refusal = wire::decode_http_error(status, body);
    const std::string_view api = text_of(member(&sample, "api"));
    expect_result(status == 200 ? decode(body, api.empty() ? Delivery() : in_dialect(api))
                                : Decoded{{}, refusal.kind(), refusal.what()},
                  sample.at("expect"));
    ++count;
  }
  EXPECT_EQ(count, 161);
}

}  // namespace cochat::test::reported
