#include "process/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cochat/error.hpp>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <system_error>

// Boost.Process would call `notify_fork`, which Asio forbids while another thread uses the context.

namespace cochat::process {
namespace {

Error cannot_run(const Command& command, const std::string& cause) {
  ErrorDetails details;
  details.retryable = details.was_sent = false;
  return {ErrorKind::connection, "cannot run \"" + command.program + "\": " + cause, details};
}

void check_call(int error, const Command& command) {
  if (error != 0) throw cannot_run(command, std::generic_category().message(error));
}

/// `posix_spawnp` would search this process's `PATH`.
std::string find_program(const Command& command) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!command.cwd.empty() && !fs::is_directory(command.cwd, ignored))
    throw cannot_run(command, "its cwd " + command.cwd + " is no folder");
  const auto is_file = [&](const fs::path& path) {
    return fs::is_regular_file(command.cwd / path, ignored);
  };
  const bool is_path = command.program.find('/') != std::string::npos;
  if (is_path && is_file(command.program)) return command.program;
  const auto path = command.variables.find("PATH");
  std::istringstream folders(path != command.variables.end() ? path->second
                                                             : "/usr/local/bin:/usr/bin:/bin");
  for (std::string folder; !is_path && std::getline(folders, folder, ':');) {
    const fs::path program = fs::path(folder) / command.program;
    if (!folder.empty() && is_file(program) && access((command.cwd / program).c_str(), X_OK) == 0)
      return program;
  }
  std::string cause = is_path ? "there is no such file" : "it is not in PATH";
  if (command.program.find(' ') != std::string::npos)
    cause += "; there is no shell, so put arguments in args";
  if (command.program.starts_with('~')) cause += "; there is no shell, so write ${userHome} for ~";
  throw cannot_run(command, cause);
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The ends for reading and for writing.
std::array<int, 2> make_pipe(const Command& command) {
  std::array<int, 2> ends{};
  check_call(pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno, command);
  return ends;
}

struct SpawnSettings {
  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

/// A session of its own keeps the child from Ctrl-C, and from the terminal on which a person
/// approves its calls.
pid_t spawn(const Command& command, const std::array<int, 3>& streams) {
  const std::string program = find_program(command);
  std::vector<std::string> words = command.args;
  words.insert(words.begin(), program);
  std::vector<std::string> assignments;
  for (const auto& [name, value] : command.variables)
    assignments.emplace_back(name).append("=").append(value);

  SpawnSettings settings;
  for (int i = 0; i < 3; ++i)
    check_call(posix_spawn_file_actions_adddup2(&settings.actions, streams.at(i), i), command);
  check_call(posix_spawn_file_actions_addclosefrom_np(&settings.actions, 3), command);
  if (!command.cwd.empty())
    check_call(posix_spawn_file_actions_addchdir_np(&settings.actions, command.cwd.c_str()),
               command);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings.attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings.attributes, &signals);
  posix_spawnattr_setflags(&settings.attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  pid_t id = 0;
  const int error = posix_spawn(&id, program.c_str(), &settings.actions, &settings.attributes,
                                pointers_to(words).data(), pointers_to(assignments).data());
  if (error == ENOENT)
    throw cannot_run(command,
                     "its interpreter is missing; check its first line, and that it has no CRLF");
  check_call(error, command);
  return id;
}

/// Has Linux kill the group when the pipe's other end is closed, as it is however this process
/// ends, even by SIGKILL.
void kill_on_hangup(int end, pid_t group) {
  fcntl(end, F_SETOWN, -group);
  fcntl(end, F_SETSIG, SIGKILL);
  fcntl(end, F_SETFL, O_ASYNC);
}

}  // namespace

Environment own_environment() {
  Environment variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view assignment = *each;
    const std::size_t sign = assignment.find('=');
    if (sign != assignment.npos)
      variables.emplace(assignment.substr(0, sign), assignment.substr(sign + 1));
  }
  return variables;
}

Child::Child(const asio::any_io_executor& executor, const Command& command)
    : input(executor), output(executor), errors(executor) {
  const auto connect = [&](Pipe& ours, std::size_t our_end, std::vector<OpenFile>& theirs) {
    const std::array<int, 2> ends = make_pipe(command);
    theirs.emplace_back(ends.at(1 - our_end), "a pipe");
    ours.assign(ends.at(our_end));
    return ends.at(1 - our_end);
  };
  // With a reader left here, no write raises SIGPIPE. The ends that the child writes must close.
  std::vector<OpenFile> handed_over;
  const std::array<int, 3> streams{connect(input, 1, held_), connect(output, 0, handed_over),
                                   connect(errors, 0, handed_over)};
  input.non_blocking(true);
  const std::array<int, 2> lifeline = make_pipe(command);
  for (const int end : lifeline) held_.emplace_back(end, "a pipe");
  id_ = spawn(command, streams);
  for (const int end : lifeline) kill_on_hangup(end, id_);
}

Child::~Child() {
  if (ending()) return;  // The lifeline takes the rest of the group, whose number may be free.
  kill();
  while (was_killed_ && waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

const std::optional<std::string>& Child::ending() {
  int status = 0;
  const pid_t ended = ending_ ? 0 : waitpid(id_, &status, WNOHANG);
  if (ended < 0) {
    ending_ = "exited";  // The program reaps its children by itself.
  } else if (ended > 0) {
    has_failed_ = status != 0;
    ending_ = WIFEXITED(status) ? "exited with status " + std::to_string(WEXITSTATUS(status))
                                : "was ended by signal " + std::to_string(WTERMSIG(status));
  }
  return ending_;
}

bool Child::is_gone() { return ending() && (was_killed_ || ::kill(-id_, 0) != 0); }

void Child::terminate() const noexcept { ::kill(-id_, SIGTERM); }

void Child::kill() noexcept { was_killed_ = ::kill(-id_, SIGKILL) == 0; }

}  // namespace cochat::process
