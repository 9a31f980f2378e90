// What a server's process gets from cochat, and what it does not.

#include <fcntl.h>

#include <boost/json/value_to.hpp>
#include <csignal>
#include <filesystem>
#include <set>

#include "support/mcp.hpp"

namespace cochat::test::mcp_child_test {

namespace fs = std::filesystem;
namespace json = boost::json;
using testing::HasSubstr;

class McpChild : public McpTest {
 protected:
  json::value about() { return parse_json(call("about")); }
  std::set<std::string> arguments() {
    return json::value_to<std::set<std::string>>(about().at("args"));
  }

  TempDir folder;
  std::set<std::string> odd_words{"",       "$HOME; *",  "a b",     "a\"b",        "C:\\a b\\",
                                  "\\\\\"", "%PATH% 5%", "a&b|c>d", "!PATH! ^ ()", "Zoë 日本 😀"};
};

TEST_F(McpChild, IsFoundInItsOwnPathAndGetsItsArgumentsAsTheyAre) {
  const std::string home = folder.path("Zoë 日本");
  fs::create_directory(path_of(home));
  fs::copy_file(program_path("mcp_server"),
                path_of(home + "/only-here" + (is_windows ? ".exe" : "")));
  odd_words.insert("two\nlines");
  mcp::ServerConfig server = test_server({odd_words.begin(), odd_words.end()});
  server.command = "only-here";
  server.env = {{is_windows ? "Path" : "PATH", home + (is_windows ? "" : ":/usr/bin:/bin")},
                {"NOTE", "日本"}};
  server.cwd = home;
  connect({server});
  EXPECT_EQ(arguments(), odd_words);
  EXPECT_TRUE(fs::equivalent(path_of(about().at("cwd").as_string()), path_of(home)));
  EXPECT_THAT(about().at("env").as_array(), testing::Contains("NOTE=日本"));
}

TEST_F(McpChild, GetsNoKey) {
  set_variable("OPENAI_API_KEY", "private");
  set_variable("NOTES_TOKEN", "private");
  connect({test_server()});
  unset_variable("OPENAI_API_KEY");
  EXPECT_THAT(to_json(about().at("env")),
              testing::AllOf(HasSubstr("PATH="), testing::Not(HasSubstr("private"))));
}

#ifdef _WIN32

TEST_F(McpChild, InheritsNoHandle) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  HANDLE stray = CreateEventW(&inherited, TRUE, FALSE, nullptr);
  mcp::ServerConfig server = test_server();
  server.env["STRAY_HANDLE"] = std::to_string(reinterpret_cast<std::intptr_t>(stray));
  connect({server});
  about();
  EXPECT_EQ(WaitForSingleObject(stray, 0), WAIT_TIMEOUT);
  CloseHandle(stray);
}

// As npx.cmd is, which has a script for another shell beside it.
TEST_F(McpChild, CanBeAScriptWhoseArgumentsStayText) {
  fs::create_directory(folder.path("a b"));
  folder.write("a b/run", "#!/bin/sh\n");
  folder.write("a b/run.cmd", "@\"" + program_path("mcp_server") + "\" %*\r\n");
  if (is_under_wine()) odd_words.erase("%PATH% 5%");  // Its cmd.exe expands a line twice.
  mcp::ServerConfig server = test_server({odd_words.begin(), odd_words.end()});
  server.command = "run";
  server.env["PATH"] = folder.path("a b");
  connect({server});
  EXPECT_EQ(arguments(), odd_words);
  server.args = {"a\ncalc"};
  EXPECT_THAT(error_of([&] { connect({server}); }).what(), HasSubstr("cannot have a line end"));
}

#else

TEST_F(McpChild, GetsOnlyTheBasicVariables) {
  std::string names = "HOME|LANG|LOGNAME|PATH|SHELL|TERM|TMPDIR|USER";
  if (program_path("mcp_server").find("/emulated/") != std::string::npos)
    names += "|PWD|GCONV_PATH|LD_LIBRARY_PATH";  // The script that starts QEMU sets these.
  set_variable("NOTES_FOLDER", "notes");
  connect({test_server()});
  EXPECT_THAT(json::value_to<std::vector<std::string>>(about().at("env")),
              testing::Each(testing::ContainsRegex("^(" + names + ")=")));
}

TEST_F(McpChild, InheritsNoDescriptorSignalOrSession) {
  const int stray = open("/dev/null", O_RDONLY);
  const auto old_handler = std::signal(SIGPIPE, SIG_IGN);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
  connect({test_server()});
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  std::signal(SIGPIPE, old_handler);
  close(stray);
  EXPECT_EQ(about().at("inheritance"), parse_json(R"({"has_own_session": true,
      "descriptors": [0, 1, 2], "has_default_signals": true})"));
}

#endif

}  // namespace cochat::test::mcp_child_test
