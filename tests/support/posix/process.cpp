#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <system_error>
#include <utility>

namespace cochat::test {
namespace {

int narrowed(std::int64_t number) { return static_cast<int>(number); }

std::array<int, 2> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  return ends;
}

void close_pipe(std::intptr_t& descriptor) {
  if (descriptor >= 0) close(narrowed(std::exchange(descriptor, -1)));
}

void read_pipe(std::intptr_t& descriptor, std::string& into) {
  std::array<char, 65536> buffer{};
  const ssize_t size = read(narrowed(descriptor), buffer.data(), buffer.size());
  if (size > 0) {
    into.append(buffer.data(), size);
  } else {
    close_pipe(descriptor);
  }
}

std::vector<std::string> child_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : changed_environment(changes))
    entries.push_back((name + '=').append(value));
  return entries;
}

std::vector<char*> as_pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const Environment& environment,
                 bool has_input) {
  const std::vector<std::string> variables = child_environment(environment);
  const std::vector<char*> argv = as_pointers(command);
  const std::vector<char*> envp = as_pointers(variables);
  const std::array pipes{open_pipe(), open_pipe(), open_pipe()};
  in_ = pipes[0][1];
  if (!has_input) close_pipe(in_);
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category());
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGHUP, SIGINT, SIGPIPE}) std::signal(number, SIG_DFL);
    dup2(pipes[0][0], STDIN_FILENO);
    dup2(pipes[1][1], STDOUT_FILENO);
    dup2(pipes[2][1], STDERR_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    _exit(127);
  }
  for (const int theirs : {pipes[0][0], pipes[1][1], pipes[2][1]}) close(theirs);
  out_ = pipes[1][0];
  err_ = pipes[2][0];
}

Process::~Process() {
  if (id_ > 0) {
    kill(narrowed(id_), SIGKILL);
    waitpid(narrowed(id_), nullptr, 0);
  }
  for (std::intptr_t* descriptor : {&in_, &out_, &err_}) close_pipe(*descriptor);
}

void Process::signal(int number) const {
  if (id_ > 0) kill(narrowed(id_), number);
}

bool Process::transfer() {
  if (input_ && input_->empty()) close_pipe(in_);
  if (out_ < 0 && err_ < 0) return false;
  std::array<pollfd, 3> ready{{{narrowed(out_), POLLIN, 0},
                               {narrowed(err_), POLLIN, 0},
                               {input_ ? narrowed(in_) : -1, POLLOUT, 0}}};
  poll(ready.data(), ready.size(), -1);
  if (ready[0].revents != 0) read_pipe(out_, result_.out);
  if (ready[1].revents != 0) read_pipe(err_, result_.err);
  if (ready[2].revents != 0) {
    const auto handler = std::signal(SIGPIPE, SIG_IGN);
    const ssize_t size =
        write(narrowed(in_), input_->data(), std::min<size_t>(input_->size(), PIPE_BUF));
    std::signal(SIGPIPE, handler);
    input_ = size > 0 ? input_->substr(size) : "";
  }
  return true;
}

Finished Process::finish(std::string_view input) {
  input_ = input;
  while (transfer()) {
  }
  int status = 0;
  if (id_ > 0 && waitpid(narrowed(std::exchange(id_, 0)), &status, 0) > 0) {
    result_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return result_;
}

}  // namespace cochat::test
