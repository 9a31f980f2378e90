#include <gmock/gmock.h>
#ifndef _WIN32
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#endif

#include <array>
#include <csignal>
#include <thread>

#include "echo_server.hpp"
#include "support/json_lines.hpp"
#include "support/process.hpp"

namespace cochat::test::standard_streams {

#ifdef _WIN32

TEST(StandardStreams, ThatAreClosedFullOrDoNotBlock) {
  skip_test("These six tests set up descriptors and limits with bash.");
}

#else

using testing::HasSubstr;

/// Runs `cochat` from a shell, after the commands `setup`.
std::vector<std::string> after(const std::string& setup, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"bash", "-c", setup + R"(; exec "$0" "$@")", program_path("cochat")});
  return arguments;
}

/// A pipe of one page, of which children inherit one end.
class Pipe {
 public:
  Pipe(int childs_end, int flags) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    own_ = ends[1 - childs_end];
    childs_ = ends[childs_end];
    fcntl(childs_, F_SETFD, 0);
    fcntl(childs_, F_SETFL, flags);
    fcntl(own_, F_SETPIPE_SZ, 4096);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(childs_);
    close(own_);
  }

  std::string childs_end() const { return std::to_string(childs_); }
  /// Spins until the pipe is empty, or is not.
  void wait_until(bool is_empty) const {
    for (int size = 0; ioctl(own_, FIONREAD, &size) == 0 && (size == 0) != is_empty;)
      std::this_thread::yield();
  }
  void put(std::string_view text) const { EXPECT_GT(write(own_, text.data(), text.size()), 0); }
  void close_own_end() { close(std::exchange(own_, -1)); }
  std::string take_all() {
    close(std::exchange(childs_, -1));
    std::string all;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(own_, block.data(), block.size())) > 0;)
      all.append(block.data(), size);
    return all;
  }

 private:
  int own_ = -1;
  int childs_ = -1;
};

class StandardStreams : public testing::Test {
 protected:
  std::vector<std::string> batch(const ScriptServer& server) const {
    return {"batch", input,           "-o", output,       "-m",        "m", "-c",
            "100",   "--max-retries", "0",  "--base-url", server.url()};
  }

  TempDir folder;
  std::string input = folder.write("in.jsonl", numbered_prompts(100));
  std::string output = folder.path("out.jsonl");
  std::string long_answer = std::string(200'000, 'x');
};

TEST_F(StandardStreams, AFullPipeThatDoesNotBlockLosesNothing) {
  Pipe pipe(1, O_NONBLOCK);
  const ScriptServer server(answer_with(long_answer));
  Process ask(
      after("exec >&" + pipe.childs_end(), {"ask", "-m", "m", "--base-url", server.url(), "hi"}));
  pipe.wait_until(false);
  EXPECT_TRUE(pipe.take_all() == long_answer + '\n');
  EXPECT_EQ(ask.finish().status, 0);
}

TEST_F(StandardStreams, CtrlCEndsAWaitForAFullPipe) {
  for (const char* word : {"streamed", "--json"}) {
    const Pipe pipe(1, 0);
    const ScriptServer server(answer_with(long_answer));
    Process ask(after("exec >&" + pipe.childs_end(),
                      {"ask", "-m", "m", "--base-url", server.url(), word, "hi"}));
    pipe.wait_until(false);
    ask.signal(SIGINT);
    EXPECT_EQ(ask.finish().status, 130);
  }
}

TEST_F(StandardStreams, AnInputThatDoesNotBlockIsReadToItsEnd) {
  Pipe pipe(0, O_NONBLOCK);
  Process ask(after("exec <&" + pipe.childs_end(), {"ask", "--dry-run"}));
  for (const char* word : {"one", " two"}) {
    pipe.put(word);
    pipe.wait_until(true);
  }
  pipe.close_own_end();
  EXPECT_THAT(ask.finish().out, HasSubstr("You said: one two\n"));
}

TEST_F(StandardStreams, AResultThatCannotBeWrittenIsAFailure) {
  const Finished ask = run_program(after("exec >&-", {"ask", "--dry-run", "hi"}));
  EXPECT_EQ(ask.status, 1);
  EXPECT_THAT(ask.err, HasSubstr("cannot write the output"));
  const std::string page = folder.path("page.html");
  EXPECT_EQ(
      run_program(after("exec >&-", {"profile", "--dry-run", "-n", "2", "--html", page})).status,
      1);
  EXPECT_THAT(read_file(page), HasSubstr("</html>"));
  EXPECT_EQ(run_program(after("exec 2>&-", {"ask", "--dry-run", "--stats", "hi"})).status, 0);
}

TEST_F(StandardStreams, MessagesThatNobodyCanReadLeaveABatchAlone) {
  Pipe broken(1, 0);
  broken.close_own_end();
  const ScriptServer server([](Exchange& exchange) {
    prompt_of(exchange) == "1" ? exchange.respond(400, "No") : echo_whole(exchange);
  });
  for (const std::string& setup :
       {std::string("exec <&- >&- 2>&-"), "exec 2>&" + broken.childs_end()}) {
    folder.write("out.jsonl", "");
    EXPECT_EQ(run_program(after(setup, batch(server))).status, 1);
    EXPECT_EQ(column(output, "/custom_id"), numerals(100));
    EXPECT_FALSE(std::filesystem::exists(output + ".aside"));
  }
}

TEST_F(StandardStreams, ABatchMakesNoMoreCallsAtOnceThanItHasDescriptorsFor) {
  const ScriptServer server(echo_whole);
  const Finished run = run_program(after("ulimit -n 40", batch(server)));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("only 16 calls at once"));
  EXPECT_EQ(column(output, answer_pointer), numerals(100));
}

#endif

}  // namespace cochat::test::standard_streams
