// Names, arguments and variables are UTF-8 on every system, and piped bytes stay as they are.

#include <gmock/gmock.h>

#include <cochat/batch_file.hpp>
#include <cochat/mcp_config.hpp>
#include <cochat/recording.hpp>
#include <filesystem>

#include "echo_server.hpp"
#include "support/calls.hpp"
#include "support/certificates.hpp"
#include "support/json_lines.hpp"
#include "support/process.hpp"

namespace cochat::test::unicode {

using namespace std::string_literals;
using testing::HasSubstr;

const std::string word = "Zoë 日本 😀";

class Unicode : public testing::Test {
 protected:
  Unicode() { create_directory(path_of(folder.path(word))); }

  std::string path(const std::string& name) const { return folder.path(word + '/' + name); }
  std::string write(const std::string& name, std::string_view bytes) const {
    return folder.write(word + '/' + name, bytes);
  }
  Finished cochat(std::vector<std::string> words, std::string_view input = "") const {
    return run_cochat(std::move(words), {{"OPENAI_BASE_URL", server.url()}, {"OPENAI_MODEL", word}},
                      input);
  }

  TempDir folder;
  ScriptServer server{echo_within_limit};
};

// On Windows this program has no manifest, and so a code page that lacks these letters.
TEST_F(Unicode, TheLibraryNeedsNoHelpWithPathsAndVariables) {
  const Certificates certificates;
  const ScriptServer secure(answer_with("hi"), certificates.server());
  set_variable("OPENAI_MODEL", word);
  ClientConfig config = ClientConfig::from_env();
  config.base_url = secure.url();
  config.tls.ca_file = write("ca.pem", read_file(certificates.ca_file()));
  const std::string file = write("mcp.json", R"({"servers": {"s": {"command": "${OPENAI_MODEL}",
      "cwd": "${workspaceFolderBasename}"}}})");
  const mcp::ServerConfig child = mcp::load_config(file).at(0);
  unset_variable("OPENAI_MODEL");
  EXPECT_EQ(config.model, word);
  EXPECT_EQ(child.command, word);
  EXPECT_EQ(path_of(child.cwd), path_of(path(word)));

  asio::io_context io;
  ask(io, with_recording(Client(io.get_executor(), config), path("calls")));
  EXPECT_THAT(read_file(path("calls")), HasSubstr("hi"));
  BatchFile(write("in", numbered_prompts(1)), path("out")).put_in_order();
  EXPECT_EQ(read_file(path("out")), "");
}

TEST_F(Unicode, TheCommandPassesTextOnByteForByte) {
  const std::string text = "/help:" + word + "\r\n\x1a \"a\\\" b\n" + word;
  EXPECT_EQ(cochat({"ask", "--no-stream", text}).out, text + '\n');
  EXPECT_EQ(cochat({"ask", "--no-stream"}, text).out, text + '\n');
  EXPECT_THAT(server.requests().at(0).body, HasSubstr(R"("model":")" + word));
}

TEST_F(Unicode, ABatchReadsAndWritesSuchFiles) {
  const Finished run = cochat({"batch", write("ïn.csv", "ÄRGER\n" + word + '\n'), "--template",
                               "{ärger}", "-o", path("öut.jsonl"), "--table", path("表.csv")});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(column(path("öut.jsonl"), answer_pointer), testing::ElementsAre(word));
  EXPECT_THAT(read_file(path("表.csv")), HasSubstr(word));
  EXPECT_THAT(cochat({"batch", path("nö"), "-o", path("x")}).err, HasSubstr(path("nö")));
}

TEST(Paths, AFullOneStaysAsItIs) {
  const std::string path = is_windows ? R"(\\server\share\Zoë)" : "/share/Zoë";
  EXPECT_EQ(path_text(full_path(path_of(path))), path);
  EXPECT_EQ(path_text(platform::normal_path(path_of(path + "/x/../y")).parent_path()), path);
}

TEST_F(Unicode, TheUsualEncodingsAreRead) {
  for (const auto& [encoding, bytes, text] :
       std::vector<std::array<std::string, 3>>{{"windows-1252", "\x80\xE9", "€é"},
                                               {"ISO-8859-2", "\xB1", "ą"},
                                               {"cp850", "\x82", "é"},
                                               {"Shift_JIS", "\x93\xFA\x96\x7B", "日本"},
                                               {"GBK", "\xC8\xD5", "日"},
                                               {"UTF-16BE", "\xD8\x3D\xDE\x00"s, "😀"},
                                               {"UTF-32LE", "\x00\xF6\x01\x00"s, "😀"}}) {
    EXPECT_EQ(cochat({"ask", "--no-stream", "--encoding", encoding}, bytes).out, text + '\n');
  }
  // A character may lie across the end of a block, but not across that of the file.
  const std::string start(65535, 'x');
  EXPECT_TRUE(cochat({"ask", "--no-stream", "--encoding", "cp932"}, start + "\x93\xFA").out ==
              start + "日\n");
  EXPECT_THAT(cochat({"ask", "--encoding", "cp932"}, "a\n\x93").err,
              HasSubstr("line 2 is not cp932"));
  EXPECT_THAT(cochat({"ask", "--encoding", "klingon"}, "a").err, HasSubstr("is not known"));
}

}  // namespace cochat::test::unicode
