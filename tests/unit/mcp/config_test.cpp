#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <cochat/mcp.hpp>
#include <cstdlib>
#include <filesystem>

#include "platform/environment.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace cochat::test::mcp_config_test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Variables = std::map<std::string, std::string>;

class McpConfig : public testing::Test {
 protected:
  McpConfig() {
    set_variable("COCHAT_TEST_SET", "${on}");
    set_variable("COCHAT_TEST_EMPTY", "");
  }

  std::vector<mcp::ServerConfig> load(const std::string& text) const {
    return mcp::load_config(folder.write("mcp.json", text));
  }
  mcp::ServerConfig entry(const std::string& members) const {
    return load(R"({"mcpServers": {"notes": {)" + members + "}}}").at(0);
  }

  TempDir folder;
};

TEST_F(McpConfig, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const auto clean = load(
      R"({"mcpServers": {"b": {"command": "x", "args": ["//", "8"], "env": {"N": "0.5", "B": "true"}},
      "a": {"url": "http://127.0.0.1/mcp", "headers": {"K": "v"}}}})");
  ASSERT_EQ(clean.size(), 2U);
  EXPECT_EQ(clean[0].name, "b");
  EXPECT_EQ(
      load(
          "\xEF\xBB\xBF// Ours\r\n"
          R"({"inputs": [], "Servers": {/* "c": {}, */ "off": {"disabled": true, "cwd": "${UNSET}"},
      "b": {"Type": "STDIO", "command": "x", "_cwd": "old", "args": ["//", 8,], "env": {"N": 0.5, "B": true, "Z": null}, "autoApprove": []},
      "a": {"type": "streamableHttp", "URL": " http://127.0.0.1/mcp", "headers": {"K": "v\n"},},},} // The end)"),
      clean);
}

TEST_F(McpConfig, ExpandsVariablesOnce) {
  const mcp::ServerConfig server =
      entry(R"("command": "${userHome}/x", "env": {"OWN": "${COCHAT_TEST_SET}"}, "args": [
      "${env:COCHAT_TEST_SET}", "${COCHAT_TEST_EMPTY}", "${COCHAT_TEST_EMPTY:-a${/}${UNSET:-b}}", "A:${OWN}", "$HOME ${1} ${"])");
  EXPECT_EQ(server.command, platform::variable(platform::home_variable).value() + "/x");
  EXPECT_EQ(server.env.at("OWN"), "${on}");
  EXPECT_THAT(server.args,
              ElementsAre("${on}", "", is_windows ? "a\\b" : "a/b", "A:${OWN}", "$HOME ${1} ${"));
}

TEST_F(McpConfig, PathsStartAtTheWorkspace) {
  std::filesystem::create_directory(folder.path(".cursor"));
  folder.write(".env",
               "\xEF\xBB\xBF# Ours\r\n\r\nexport A = one two # "
               "why\r\nB='a\\n#b'\nC=\"1\r\n2\\n\\\"\" # c\nD=x#y=z\nE=\nF=lost");
  const mcp::ServerConfig server =
      mcp::load_config(folder.write(".cursor/mcp.json", R"({"mcpServers": {"s": {
      "command": "${workspaceFolder}/run", "cwd": "src", "envFile": ".env", "env": {"F": "kept"}}}})"))
          .at(0);
  EXPECT_EQ(std::filesystem::path(server.command), folder.path("run"));
  EXPECT_EQ(std::filesystem::path(server.cwd), folder.path("src"));
  EXPECT_EQ(server.env, (Variables{{"A", "one two"},
                                   {"B", "a\\n#b"},
                                   {"C", "1\n2\n\""},
                                   {"D", "x#y=z"},
                                   {"E", ""},
                                   {"F", "kept"}}));
}

TEST_F(McpConfig, ReadsOnlyTheWantedServersOfAnEditorsSettings) {
  std::filesystem::create_directory(folder.path(".vscode"));
  const std::string path =
      folder.write(".vscode/settings.json", R"({"mcp": {"servers": {"a": {"type": "sse"},
      "b": {"command": "./run"}, "c": {"enabled": false}}}})");
  const auto servers = mcp::load_config(path, [](std::string_view name) { return name != "a"; });
  ASSERT_EQ(servers.size(), 1U);
  EXPECT_EQ(std::filesystem::path(servers[0].cwd + '/'), folder.path());
}

TEST_F(McpConfig, AFaultNamesItsPlaceAndShowsNoValue) {
  folder.write("bad.env", "A=1\n\nB private\n");
  for (const auto& [members, words] : std::vector<std::pair<std::string, std::string>>{
           {"", "either a command or a url"},
           {R"("command": "x", "url": "http://127.0.0.1")", "either a command or a url"},
           {R"("type": "http", "command": "x")", "needs a url"},
           {R"("type": "sse", "url": "http://127.0.0.1")", "Streamable HTTP"},
           {R"("type": "ws")", "type must be"},
           {R"("command": ["x"])", "command must hold text"},
           {R"("command": "x", "args": "-y private")", "args must be a list"},
           {R"("command": "x", "args": ["private\u0000"])", "args has a zero byte"},
           {R"("command": "x", "env": ["A=private"])", "env must be an object"},
           {R"("command": "x", "env": {"A=private": ""})", "env has a name"},
           {R"("command": "x", "env": {"A": "private${UNSET}"})",
            "env.A: the variable UNSET is not set"},
           {R"("command": "x", "env": {"A": "${input:key}"})",
            "${input:...}; set a variable, and use ${env:NAME}"},
           {R"("command": "x", "envFile": "bad.env")", "bad.env: line 3"},
           {R"("command": "x", "envFile": "none")", "none: cannot be read: No such file"},
           {R"("command": "x", "disabled": "true")", "disabled must be true or false"},
           {R"("command": "x", "sandboxEnabled": true)", "no sandbox"},
           {R"("url": "127.0.0.1/?key=a@private")", "must start with http"},
           {R"("url": "http://127.0.0.1", "headers": {"A": "private\nB: c"})", "control character"},
           {R"("url": "http://127.0.0.1", "headers": {"A: private": ""})", "headers has a name"}}) {
    EXPECT_THAT(error_of([&] { entry(members); }).what(),
                AllOf(HasSubstr("mcp.json: MCP server \"notes\": "), HasSubstr(words),
                      Not(HasSubstr("private"))));
  }
  EXPECT_THAT(error_of([&] { load("{\n\"a\": \"private\" 1}"); }).what(),
              AllOf(HasSubstr("mcp.json: bad JSON at line 2"), Not(HasSubstr("private"))));
  EXPECT_THAT(error_of([&] { load("[]"); }).what(), HasSubstr("mcpServers"));
  EXPECT_THAT(error_of([&] { mcp::load_config(folder.path()); }).what(),
              HasSubstr("cannot be read"));
  EXPECT_THAT(
      error_of([&] {
        load(R"({"mcpServers": {"a": {"command": "x"}}, "servers": {"a": {"command": "y"}}})");
      }).what(),
      HasSubstr("two servers"));
}

TEST(McpOptions, AreCheckedAtOnce) {
  boost::asio::io_context io;
  mcp::Options options;
  options.idle_timeout = {};
  EXPECT_EQ(error_of([&] { mcp::Servers(io.get_executor(), {}, options); }).details().param,
            "idle_timeout");
  EXPECT_THAT(error_of([&] { mcp::Servers(io.get_executor(), {mcp::ServerConfig("s")}); }).what(),
              HasSubstr("a command or a url"));
}

TEST(McpAllowList, MatchesWholeNames) {
  const mcp::AllowList list({"org/a/read_*", "b/*x*x", "c?/[a]"});
  EXPECT_TRUE(list.allows("org/a", "read_") && list.allows("b", "xx") &&
              list.allows("b", "a/xbx") && list.allows("c?", "[a]"));
  EXPECT_FALSE(list.allows("org/a", "unread_") || list.allows("a", "read_") ||
               list.allows("b", "x") || list.allows("b", "xxy") || list.allows("cd", "a"));
  EXPECT_TRUE(list.may_allow("b") && mcp::AllowList({"read"}).may_allow("any"));
  EXPECT_FALSE(list.may_allow("org") || mcp::AllowList().allows("a", "b"));
  EXPECT_FALSE(mcp::AllowList({"a/b"}).allows("c", "a/b"));
}

}  // namespace cochat::test::mcp_config_test
