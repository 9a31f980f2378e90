#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cochat/saved_chat.hpp>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "support/files.hpp"
#include "support/system.hpp"

namespace cochat::test::saved_chat_test {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

auto is_refused_with(const std::string& words) {
  return testing::Throws<Error>(AllOf(testing::Property(&Error::kind, ErrorKind::invalid_request),
                                      testing::Property(&Error::what, HasSubstr(words))));
}

TEST(SavedChat, OpensVersion1WholeAndWritesTheSame) {
  const std::string sample = source_path("tests/unit/formats/e1a7624/chat.json");
  const ChatRequest chat = load_chat(sample);
  EXPECT_EQ(chat.model, "gpt-5-mini");
  ASSERT_EQ(chat.messages.size(), 5U);
  EXPECT_EQ(chat.messages[0], Message::system("Be brief."));
  EXPECT_EQ(chat.messages[1], Message::user("What is 6 × 7?"));
  EXPECT_EQ(chat.messages[2].reasoning, "The calculator knows.");
  EXPECT_EQ(chat.messages[2].tool_calls.at(0).arguments, R"({"expression":"6*7"})");
  EXPECT_EQ(chat.messages[3], Message::tool("call_1", "42"));
  EXPECT_EQ(chat.messages[4], Message::assistant("It is 42."));

  const TempDir folder;
  save_chat(folder.path("copy"), chat);
  EXPECT_EQ(parse_json(read_file(folder.path("copy"))), parse_json(read_file(sample)));
}

TEST(SavedChat, TakesAPlainListOrARequest) {
  const std::string list =
      "[{\"role\": \"user\", \"content\": \"é\"},\r\n{\"role\": \"assistant\", \"content\": "
      "\"b\"}]";
  const std::vector<Message> messages{Message::user("é"), Message::assistant("b")};
  const TempDir folder;
  EXPECT_EQ(load_chat(folder.write("list", "\xEF\xBB\xBF" + list)), ChatRequest(messages));
  EXPECT_EQ(
      load_chat(folder.write("request", R"({"model": "m", "n": 2, "messages": )" + list + "}")),
      ChatRequest("m", messages));
}

TEST(SavedChat, NamesTheFileAndTheMistake) {
  const TempDir folder;
  const std::string start = R"({"format": "cochat.chat", "version": )";
  const std::vector<std::pair<std::string, std::string>> cases{
      {folder.write("syntax", "{\n  \"format\" 1}"), "syntax: bad JSON at line 2, column 12"},
      {folder.write("none", "[]"), "none: not a saved chat, nor a list of messages"},
      {folder.write("other", R"({"a": 1})"), "other: not a saved chat, nor a list of messages"},
      {folder.write("newer", start + "2}"), "newer: its version is 2"},
      {folder.write("bare", start + "null}"), "bare: its version is missing"},
      {folder.write("list", start + "1}"), "list: messages must be an array"},
      {folder.write("role", R"([{"role": "user"}, {"content": "a"}])"), "role: messages[1]: "},
      {folder.path("missing"), "missing: No such file"},
      {folder.path(), "not a file"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { load_chat(each.first); }, is_refused_with(each.second));
  }
}

TEST(SavedChat, IsPrivateAndLeavesNothingElse) {
  const TempDir folder;
  const std::string path = folder.write("Zoë 日本", "");
  save_chat(path, ChatRequest());
  EXPECT_EQ(load_chat(path), ChatRequest());
  EXPECT_TRUE(is_private(path));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(SavedChat, ReplacesAChatThroughALink) {
  const TempDir folder;
  const std::string path = folder.path("chat");
  save_chat(path, ChatRequest());
  make_link(path, folder.path("link"));
  const ChatRequest chat("m", {Message::user("a\tb\n\n\"c\"")});
  save_chat(folder.path("link"), chat);
  EXPECT_EQ(load_chat(path), chat);
  EXPECT_TRUE(is_private(path));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST(SavedChat, ReplacesNoOtherFile) {
  const TempDir folder;
  for (const char* text : {"mine", R"({"messages": [{"role": "user"}], "tools": []})",
                           R"({"format": "cochat.chat", "version": 2, "messages": []})"}) {
    const std::string path = folder.write("file", text);
    EXPECT_THAT([&] { save_chat(path, ChatRequest()); }, is_refused_with("is not a saved chat"));
    EXPECT_EQ(read_file(path), text);
  }
  EXPECT_THAT([&] { save_chat(folder.path("no/folder"), ChatRequest()); },
              testing::ThrowsMessage<std::system_error>(HasSubstr("cannot write")));
}

}  // namespace cochat::test::saved_chat_test
